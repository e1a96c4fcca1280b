// The training run in IndexedDB: one record, which each save replaces whole or not at all.

const NAME = `sokoban-training:${new URL(".", import.meta.url).pathname}`;
const PATIENCE = 1000; // milliseconds to wait for a page that is closing, as in a reload

// Different exports are often served at the same address, so each keeps its run under its own id.
const ID = await fetch(new URL("clinic-export.json", import.meta.url), { cache: "no-store" })
  .then((response) => response.json())
  .then(({ id }) => id)
  .catch(() => "");
const [RUN, REVISION] = [`run${ID}`, `revision${ID}`];

/** Another tab is training the saved run, so this one must leave it alone. */
export class Taken extends Error {}

/** Another tab has saved rounds that this one does not have. */
export class Diverged extends Error {}

export class Store {
  revision = undefined; // of the record that this tab last read or wrote
  taken = false;

  /** Become the tab that saves. If another tab is that one, call `onFree()` when it has closed. */
  async claim(onFree) {
    // A page served over plain HTTP has no locks, and relies on the revision alone.
    if (!navigator.locks) return;
    this.claimed ??= new Promise((settle) => {
      const giveUp = setTimeout(() => {
        this.taken = true;
        settle();
      }, PATIENCE);
      const goOn = () => {
        clearTimeout(giveUp);
        settle();
        if (!this.taken) return;
        [this.taken, this.revision] = [false, undefined]; // What this tab has now is only a copy.
        onFree();
      };
      const holdForEver = () => new Promise(goOn);
      // The request fails where storage is blocked, and then `save` says so.
      navigator.locks.request(NAME + ID, holdForEver).catch(goOn);
    });
    await this.claimed;
  }

  /** The saved run. An export that has none starts from the one that version 0.1 saved, if any. */
  async load() {
    const [revision, run, withoutId] = await transact("readonly", (runs) =>
      [REVISION, RUN, "run"].map((key) => runs.get(key)),
    );
    this.revision = revision.result;
    return run.result ?? withoutId.result;
  }

  /** Replace the saved run, unless another tab's rounds would be lost, or `anyway`. */
  async save(run, anyway = false) {
    if (this.taken) throw new Taken();
    const revision = Math.random();
    let refusal = null;
    await transact("readwrite", (runs) => {
      const [last, saved] = [runs.get(REVISION), runs.get(RUN)];
      saved.onsuccess = () => {
        const isOurs = !saved.result || last.result === this.revision;
        try {
          if (!anyway && !isOurs && !continues(run, saved.result)) throw new Diverged();
          runs.put(run, RUN);
          runs.put(revision, REVISION);
        } catch (error) {
          refusal = error;
          runs.transaction.abort();
        }
      };
    }).catch((error) => Promise.reject(refusal ?? error ?? new Error("The save was aborted.")));
    this.revision = revision;
  }
}

/** Whether `run` has every round of `earlier`, with the same faults and the same results. */
function continues(run, earlier) {
  const story = ({ seed, log, faults }) =>
    JSON.stringify(earlier.log.map((_, i) => [seed, faults[i], log[i]?.policy, log[i]?.search]));
  return story(run) === story(earlier);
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
