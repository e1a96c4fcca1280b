// The network in TensorFlow.js: where it is kept, where it runs, and who frees its tensors.

import { letThePageBreathe, startWebGL } from "./backend.js";
import { toPlanes } from "./rules.js";
import { policyFrom } from "./search.js";

const SAVED = `indexeddb://sokoban-agent:${new URL(".", import.meta.url).pathname}`;
const LARGE_LEVEL = 256; // squares
const LEAKED_SHAPE = [58, 8, 8];
export const LEAK_CAP = 2000; // tensors, about 30 MB

/** A file from the page's own folder, whichever folder of the site that is. */
async function download(name) {
  const response = await fetch(new URL(name, import.meta.url), { cache: "no-store" });
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${name}.`);
  return response;
}

export class Agent {
  evaluations = 0;
  leaking = false;
  leaked = []; // A real leak keeps no such list, which is why it cannot be undone.

  /** `onChange()` is called when `backendNote` or the number of evaluations changes. */
  constructor(onChange) {
    this.onChange = onChange;
  }

  async start() {
    this.gl = await startWebGL();
    this.backendNote = this.gl ? "WebGL" : "the CPU, because WebGL is not available";
    await this.loadModel();
    this.gl?.canvas.addEventListener("webglcontextlost", () => this.moveToCpu());
    this.onChange();
  }

  /** Take the saved model if it is the one that was last exported, and otherwise save that one. */
  async loadModel() {
    const exported = await download("model.json")
      .then((response) => response.json())
      .catch((error) => error);
    const store = tf.io.getLoadHandlers(SAVED)[0];
    const saved = await store?.load().catch(() => null);
    const fingerprint = (model) => model.userDefinedMetadata?.fingerprint;
    if (saved && (exported instanceof Error || fingerprint(saved) === fingerprint(exported))) {
      try {
        await this.build(saved);
        this.sourceNote = "IndexedDB";
        return;
      } catch {
        await tf.io.removeModel(SAVED).catch(() => {}); // It is damaged: use the server's.
      }
    }
    if (exported instanceof Error) throw exported;
    const weights = await (await download("weights.bin")).arrayBuffer();
    const specs = exported.weightsManifest[0].weights;
    await this.build(tf.io.getModelArtifactsForJSONSync(exported, specs, weights));
    // Save it only now, when it is known to load. Then read it back, because `save` returns before
    // the browser has stored anything, and never learns that the storage was full.
    const stored = await store
      ?.save(this.artifacts)
      .then(() => store.load())
      .catch(() => null);
    if (stored && fingerprint(stored) === fingerprint(exported)) {
      this.sourceNote = saved ? "a newer export, now saved" : "the server, now saved";
    } else {
      this.sourceNote = "the server; this browser would not save it, as its storage is blocked or full";
    }
  }

  async build(artifacts) {
    const numbers = artifacts.weightSpecs.map(({ shape }) => tf.util.sizeFromShape(shape));
    const [wanted, found] = [4 * tf.util.sum(numbers), artifacts.weightData.byteLength];
    if (found !== wanted) throw new Error(`weights.bin has ${found} bytes, and needs ${wanted}.`);
    this.model = await tf.loadLayersModel(tf.io.fromMemory(artifacts));
    this.artifacts = artifacts;
  }

  /** The weights went with the context, so build the model again from the bytes of its files. */
  moveToCpu() {
    this.moving ??= (async () => {
      this.freeLeaked();
      this.model?.dispose();
      await tf.setBackend("cpu");
      await this.build(this.artifacts);
      this.backendNote = "the CPU, because the WebGL context was lost";
      this.onChange();
    })();
    return this.moving;
  }

  /** The policy, [{ box, direction, probability }], and the value of a position. */
  async evaluate(level) {
    const [logits, [value]] = await this.outputs(level);
    return { policy: policyFrom(logits, level), value };
  }

  /** The network's logits and value, as plain arrays. */
  async outputs(level) {
    await letThePageBreathe();
    if (this.gl?.isContextLost()) await this.moveToCpu();
    const onWebGL = tf.getBackend() === "webgl";
    const slow = !onWebGL && level.rows * level.columns > LARGE_LEVEL;
    const reading = slow ? this.predictByLayer(toPlanes(level)) : this.predict(toPlanes(level));
    await reading.catch(() => {});
    // What a dying context gives is an error or nonsense, so ask again.
    if (onWebGL && this.gl.isContextLost()) return this.outputs(level);
    const result = await reading;
    this.evaluations += 1;
    if (this.leaking && this.leaked.length < LEAK_CAP) this.leaked.push(tf.fill(LEAKED_SHAPE, 1));
    this.onChange();
    return result;
  }

  async predict({ values, shape }) {
    // tidy frees every tensor made inside it, except those that it returns.
    const outputs = tf.tidy(() => this.model.predict(tf.tensor(values, shape)));
    try {
      return await Promise.all(outputs.map((output) => output.data()));
    } finally {
      tf.dispose(outputs);
    }
  }

  /** The same, with pauses: on the CPU a large level takes seconds, which would freeze the page. */
  async predictByLayer({ values, shape }) {
    const made = new Map([[this.model.input, tf.tensor(values, shape)]]);
    try {
      for (const layer of this.model.layers.filter(({ output }) => !made.has(output))) {
        const { input } = layer;
        const tensors = Array.isArray(input) ? input.map((one) => made.get(one)) : made.get(input);
        made.set(layer.output, tf.tidy(() => layer.apply(tensors)));
        await letThePageBreathe();
      }
      return this.model.outputs.map((output) => made.get(output).dataSync());
    } finally {
      tf.dispose([...made.values()]);
    }
  }

  setLeaking(leaking) {
    this.leaking = leaking;
    if (!leaking) this.freeLeaked();
    this.onChange();
  }

  freeLeaked() {
    tf.dispose(this.leaked.splice(0));
  }
}
