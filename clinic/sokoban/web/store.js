// The training run in IndexedDB: one record, which each save replaces whole or not at all.

const NAME = `sokoban-training:${new URL(".", import.meta.url).pathname}`;
const PATIENCE = 1000; // milliseconds to wait for a page that is closing, as in a reload

/** Another tab is training the saved run, so this one must leave it alone. */
export class Taken extends Error {}

export class Store {
  revision = undefined; // of the record that this tab last read or wrote
  taken = false;

  /** Become the tab that saves, for as long as it stays open, unless another one is. */
  async claim() {
    // A page served over plain HTTP has no locks, and relies on the revision alone.
    if (!navigator.locks) return;
    this.claimed ??= new Promise((settle) => {
      const hold = () => new Promise(() => settle());
      navigator.locks
        .request(NAME, { signal: AbortSignal.timeout(PATIENCE) }, hold)
        .catch((error) => {
          this.taken = error.name !== "SecurityError"; // That means storage is blocked: `save` says so.
          settle();
        });
    });
    await this.claimed;
  }

  /** The saved run, if there is one. */
  async load() {
    const [revision, run] = await transact("readonly", (runs) => [
      runs.get("revision"),
      runs.get("run"),
    ]);
    this.revision = revision.result;
    return run.result;
  }

  /** Replace the saved run, but only if no other tab has since this one last saw it. */
  async save(run) {
    const revision = Math.random();
    await transact("readwrite", (runs) => {
      runs.get("revision").onsuccess = ({ target }) => {
        this.taken ||= target.result !== undefined && target.result !== this.revision;
        if (this.taken) return;
        try {
          runs.put(run, "run");
          runs.put(revision, "revision");
        } catch {
          runs.transaction.abort();
        }
      };
    });
    if (this.taken) throw new Taken();
    this.revision = revision;
  }
}

/** Call `work(objectStore)` in a transaction, and return its result once that has committed. */
async function transact(mode, work) {
  const database = await new Promise((resolve, reject) => {
    const opening = indexedDB.open(NAME);
    opening.onupgradeneeded = () => opening.result.createObjectStore("runs");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  return new Promise((resolve, reject) => {
    const transaction = database.transaction("runs", mode);
    const result = work(transaction.objectStore("runs"));
    transaction.oncomplete = () => resolve(result);
    transaction.onabort = () => reject(transaction.error);
  }).finally(() => database.close());
}
