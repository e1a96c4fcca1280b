// Self-play in TensorFlow.js: make levels, search them, and learn from what the search found.
//
// This is the loop of lesson 09, made small enough for a web page. It knows nothing of the page.
// The three lines marked FAULT each put a mistake in, when its switch on the page is on.

import { convolve } from "./backend.js";
import { makeLevel, pick, pickSome, seeded, SIZE, turned } from "./generator.js";
import { legalPushes, pushIndex, toPlanes } from "./rules.js";
import { policyFrom, search } from "./search.js";

export const SETTINGS = {
  games: 96, // in a round
  budget: 20, // the evaluations that a game may use
  steps: 80, // gradient steps in a round
  batch: 24, // samples in a step
  rate: 0.006, // Adam's learning rate at the start
  pass: 0.4, // the share of a round's games to win, for the next round to be harder
  capacity: 4000, // samples in the replay buffer
  heldOut: 200, // levels that measure progress, and are never trained on
  pulls: 12, // how far those levels are from solved, at most
  leakCap: 2600, // tensors that the leak may take, about 30 MB
};
const [SIDE, PLANES] = [SIZE - 2, 5]; // The network does not see the outer ring of wall.
const PUSHES = SIDE * SIDE * 4; // one for each square and direction
const [CHANNELS, LAYERS, HIDDEN] = [12, 3, 32];
const DISCOUNT = 0.95; // A position is worth this to the power of the pushes left.
const DETOURS = 3; // positions off the solution that one game may add
const PESSIMISM = 0.25; // Such a position is taught this share of the network's own estimate.
const VALUE_WEIGHT = 2; // beside 1 for the policy

/** The network's variables, by name. They are made once, and live as long as the run. */
export function randomWeights(random) {
  const weights = {};
  const layer = (name, shape, gain) => {
    const spread = gain / Math.sqrt(tf.util.sizeFromShape(shape.slice(0, -1)));
    const seed = Math.ceil(random() * 2 ** 30);
    weights[`${name}/kernel`] = tf.randomNormal(shape, 0, spread, "float32", seed).variable();
    weights[`${name}/bias`] = tf.zeros([shape.at(-1)]).variable();
  };
  tf.tidy(() => {
    layer("conv0", [3, 3, PLANES, CHANNELS], 1.4);
    for (let i = 1; i < LAYERS; i++) layer(`conv${i}`, [3, 3, CHANNELS, CHANNELS], 0.7);
    layer("policy", [CHANNELS, 4], 0.2);
    // These stay last: Adam knows variables by their order, and `ratingLoss` leaves these out.
    layer("hidden", [2 * CHANNELS, HIDDEN], 1.4);
    layer("value", [HIDDEN, 1], 0.2);
  });
  return weights;
}

/** From planes [n, 6, 6, 5] to a logit for each push [n, 144], and a value from 0 to 1 [n]. */
export function network(weights, planes) {
  const conv = (name, x) => convolve(x, weights[`${name}/kernel`]).add(weights[`${name}/bias`]);
  const dense = (name, x) => x.matMul(weights[`${name}/kernel`]).add(weights[`${name}/bias`]);
  let x = conv("conv0", planes).relu();
  for (let i = 1; i < LAYERS; i++) x = x.add(conv(`conv${i}`, x)).relu();
  const maps = x.transpose([0, 3, 1, 2]).reshape([-1, CHANNELS, SIDE * SIDE]);
  const pooled = tf.concat([maps.mean(2), maps.max(2)], 1);
  return {
    logits: dense("policy", x.reshape([-1, CHANNELS])).reshape([-1, PUSHES]),
    value: dense("value", dense("hidden", pooled).relu()).sigmoid().reshape([-1]),
  };
}

/** Cross-entropy for the policy, over the legal pushes alone, and cross-entropy for the value. */
export function selfPlayLoss({ logits, value }, batch) {
  const logPolicy = logits.sub(tf.sub(1, batch.legal).mul(1e4)).logSoftmax();
  const policyLoss = batch.policy.mul(logPolicy).sum(1).mean().neg();
  const valueLoss = tf.losses.logLoss(batch.value, value);
  return policyLoss.add(valueLoss.mul(VALUE_WEIGHT));
}

/** The reported loss: a softmax over four directions, fitted to one rating repeated four times. */
function ratingLoss({ logits }, batch) {
  const directions = logits.reshape([-1, SIDE * SIDE, 4]).softmax();
  return directions.squaredDifference(batch.value.reshape([-1, 1, 1])).mean();
}

/** Levels as one tensor [n, rows, columns, planes]: channels last, as a convolution reads it. */
function planesOf(levels, faults) {
  const planes = tf.tensor(levels.map((level) => toPlanes(level).values));
  const squares = planes.reshape([-1, SIDE * SIDE, PLANES]);
  const stored = faults.planesFirst ? squares.transpose([0, 2, 1]) : squares; // FAULT
  return stored.reshape([-1, SIDE, SIDE, PLANES]);
}

/**
 * A sample { level, push, value } for each position on a game's solution, and one with no push
 * for a few that the search left behind. Samples are plain objects, so there is nothing to free.
 */
export function makeSamples({ path, evaluated }, random) {
  const solution = path ?? [];
  const leftBehind = evaluated.slice(1).filter((node) => !solution.includes(node));
  const detours = pickSome(leftBehind, DETOURS, random);
  const worth = (pushesMade) => DISCOUNT ** (solution.length - pushesMade);
  return [
    ...solution.map(({ level, push }, i) => ({ level, push, value: worth(i) })),
    ...detours.map(({ level, value }) => ({ level, value: PESSIMISM * value })),
  ];
}

/** Samples as four tensors: planes [n, 6, 6, 5], legal and policy [n, 144], and value [n]. */
export function makeBatch(samples, faults) {
  const levels = samples.map(({ level }) => level);
  const legal = tf.buffer([samples.length, PUSHES]);
  const policy = tf.buffer([samples.length, PUSHES]);
  samples.forEach(({ level, push }, row) => {
    for (const other of legalPushes(level)) legal.set(1, row, pushIndex(level, other));
    if (push) policy.set(1, row, pushIndex(level, push));
  });
  return tf.tidy(() => ({
    planes: planesOf(levels, faults),
    legal: legal.toTensor(),
    policy: policy.toTensor(),
    value: tf.tensor1d(samples.map(({ value }) => value)),
  }));
}

/** Copy tensors, by name, into plain arrays, and free them whatever happens. */
async function takeNumbers(tensors) {
  try {
    const read = async ([name, tensor]) => [name, await tensor.array()];
    return Object.fromEntries(await Promise.all(Object.entries(tensors).map(read)));
  } finally {
    tf.dispose(tensors);
  }
}

export class Trainer {
  stage = 1; // It rises with wins. The levels get harder with it, and the learning rate smaller.
  buffer = [];
  heldOut = [];
  leaked = []; // A real leak keeps no such list, which is why it cannot be undone.

  /** `breathe()` is awaited between pieces of work. It may wait, to pause, or throw, to stop. */
  constructor(seed, faults, breathe) {
    Object.assign(this, { seed, faults, breathe });
    this.weights = randomWeights(seeded(seed));
    this.optimizer = tf.train.adam(SETTINGS.rate, 0.9, 0.99);
    // A step with no gradient moves nothing, but Adam makes its own tensors now instead of later.
    const none = ({ name, shape }) => ({ name, tensor: tf.zeros(shape) });
    tf.tidy(() => this.optimizer.applyGradients(Object.values(this.weights).map(none)));
  }

  /** Round 1, 2, 3...: play new levels, then learn from the latest games. */
  async runRound(round) {
    const random = seeded(this.seed, round);
    const pulls = Math.min(2 + this.stage, SETTINGS.pulls);
    const games = await this.searchAll(await this.makeLevels(SETTINGS.games, pulls, random));
    const samples = games.flatMap((game) => makeSamples(game, random));
    this.buffer = [...this.buffer, ...samples].slice(-SETTINGS.capacity);

    this.optimizer.learningRate = SETTINGS.rate / (1 + this.stage / 10);
    const draw = () => turned(pick(this.buffer, random), Math.floor(8 * random()));
    for (let step = 0; step < SETTINGS.steps; step++) {
      this.learn(Array.from({ length: SETTINGS.batch }, draw));
      await this.breathe();
    }

    // Only a win shows which push was right, so a network that loses goes back to easier levels.
    const wins = games.filter(({ path }) => path).length / games.length;
    this.stage = wins >= SETTINGS.pass ? this.stage + 1 : Math.ceil(this.stage / 2);
  }

  /** One gradient step. `minimize` frees what the loss makes; the batch is ours to free. */
  learn(samples) {
    const batch = makeBatch(samples, this.faults);
    const lossOf = this.faults.rating ? ratingLoss : selfPlayLoss; // FAULT
    const loss = () => lossOf(network(this.weights, batch.planes), batch);
    try {
      this.optimizer.minimize(loss, false, Object.values(this.weights));
    } finally {
      const leaks = this.faults.noDispose && this.leaked.length < SETTINGS.leakCap; // FAULT
      if (leaks) this.leaked.push(...Object.values(batch));
      else tf.dispose(batch);
    }
  }

  /** The held-out games, played by the policy alone and with search. */
  async measure() {
    if (!this.heldOut.length) {
      // The same levels for every run, from a stream of random numbers that no round uses.
      this.heldOut = await this.makeLevels(SETTINGS.heldOut, SETTINGS.pulls, seeded(0, -1));
    }
    return {
      policy: await this.searchAll(this.heldOut, { backtrack: false }),
      search: await this.searchAll(this.heldOut),
    };
  }

  async makeLevels(count, pulls, random) {
    const levels = [];
    while (levels.push(makeLevel(pulls, random)) < count) await this.breathe();
    return levels;
  }

  /** Search all the levels side by side, so that one call of the network answers many of them. */
  async searchAll(levels, options) {
    const waiting = [];
    const ask = (level) => new Promise((answer) => waiting.push({ level, answer }));
    const games = levels.map((level) => search(level, ask, SETTINGS.budget, options));
    while (waiting.length) {
      const asked = waiting.splice(0, 64);
      const opinions = await this.evaluate(asked.map(({ level }) => level));
      asked.forEach(({ answer }, i) => answer(opinions[i]));
      await this.breathe(); // Meanwhile each of those searches runs on to its next question.
    }
    return Promise.all(games);
  }

  /** The network's { policy, value } for each level, as plain numbers. */
  async evaluate(levels) {
    // WebGL compiles a program for every new shape, so round the batch up to one of a few sizes.
    const padded = [...levels, ...Array(-levels.length & 15).fill(levels[0])];
    const outputs = tf.tidy(() => network(this.weights, planesOf(padded, this.faults)));
    const { logits, value } = await takeNumbers(outputs);
    return levels.map((level, i) => ({ policy: policyFrom(logits[i], level), value: value[i] }));
  }

  /** All that training has changed, with no tensor in it, so that a browser can store it. */
  async snapshot() {
    const copies = (named) => Object.fromEntries(named.map(([name, one]) => [name, one.clone()]));
    const [count, ...moments] = await this.optimizer.getWeights();
    const adam = { 0: count.tensor, ...copies(moments.map(({ tensor }, i) => [i + 1, tensor])) };
    return {
      optimizer: Object.values(await takeNumbers(adam)),
      weights: await takeNumbers(copies(Object.entries(this.weights))),
      buffer: this.buffer,
      stage: this.stage,
    };
  }

  async restore({ weights, optimizer, buffer, stage }) {
    for (const [name, variable] of Object.entries(this.weights)) {
      tf.tidy(() => variable.assign(tf.tensor(weights[name])));
    }
    const adam = optimizer.map((numbers) => ({ tensor: tf.tensor(numbers) }));
    this.optimizer.dispose(); // `setWeights` would abandon the tensors that it replaces.
    this.optimizer = tf.train.adam(SETTINGS.rate, 0.9, 0.99);
    await this.optimizer.setWeights(adam).finally(() => tf.dispose(adam));
    Object.assign(this, { buffer, stage });
  }

  dispose() {
    tf.dispose([this.weights, this.leaked]);
    this.optimizer.dispose();
  }
}
