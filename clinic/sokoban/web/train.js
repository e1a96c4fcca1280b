// The training page: its buttons and charts, and a run that outlives reloads and lost contexts.
// The learning itself is in training.js.

import { isImitated, letThePageBreathe, quickestTime, startWebGL } from "./backend.js";
import { Board } from "./board.js";
import { drawChart } from "./charts.js";
import { makeLevel, seeded } from "./generator.js";
import { movesAlong, pathTo } from "./search.js";
import { Diverged, Store, Taken } from "./store.js";
import { SETTINGS, Trainer } from "./training.js";

const FAULTS = ["planesFirst", "rating", "noDispose"];
const SHOWN = 24; // held-out games kept from each round, for the board
const LONGEST_FAILURE = 6; // pushes of a lost game that the board shows
const CLEAR_LEAD = 2; // WebGL must win by this factor: a gradient step suits it less than the trial
const FORMAT = 1; // of the saved run
const REFRESH = 200; // milliseconds between readings of the memory

const element = (id) => document.getElementById(id);
const percent = (share) => (share === undefined ? "–" : `${Math.round(100 * share)}%`);
const sleep = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const address = new URLSearchParams(location.search);

const store = new Store();
const board = new Board(element("board"), {});
const faults = {};
const used = new Set(); // the faults that have been on at any time in this round

// The last whole round, as it is saved: { format, seed, log, faults, games, state }.
export let run = newRun();
export let trainer = null;
let gl = null; // the WebGL context, while that is the backend
let working = false; // whether `work` is under way, even if paused
let paused = null; // while paused: { promise, resume }
let restarting = history.state?.restarting ?? false; // until the new run is saved
let roundBegan = 0; // by performance.now(), moved on by any pause
let lastReading = 0;
let doing = ""; // the latest message, which a pause covers

class Interrupted extends Error {}

function newRun() {
  const asked = Number.parseInt(address.get("seed"));
  const seed = Number.isNaN(asked) ? Math.floor(Math.random() * 1e6) : asked;
  return { format: FORMAT, seed, log: [], faults: [], games: [], state: null };
}

/** The trainer awaits this between pieces of work. All pausing and stopping happens here. */
async function breathe() {
  if (performance.now() - lastReading > REFRESH) showMemory();
  await letThePageBreathe();
  if (paused) {
    const began = performance.now();
    await paused.promise;
    roundBegan += performance.now() - began;
  }
  if (restarting || gl?.isContextLost()) throw new Interrupted();
  for (const name of FAULTS) if (faults[name]) used.add(name);
}

/** Train until the page closes. After Start again or a lost context, go on from `run`. */
async function work() {
  working = true;
  askToKeepStorage();
  await store.claim(() => save());
  if (!trainer) {
    await loadRun(); // Another tab may have trained it further since this page opened.
    if (store.taken) showSaving(new Taken());
    await chooseBackend();
  }
  for (;;) {
    try {
      if (restarting) {
        [run, restarting] = [newRun(), false];
        await save(); // At once, so that a reload cannot bring the old run back.
        remember({ restarting });
      }
      show();
      trainer?.dispose();
      trainer = new Trainer(run.seed, faults, breathe);
      if (run.state) await trainer.restore(run.state);
      for (;;) await nextRound();
    } catch (error) {
      if (gl?.isContextLost()) await moveToCpu("because the WebGL context was lost");
      else if (!(error instanceof Interrupted)) return fail(error);
    }
  }
}

async function nextRound() {
  const round = run.log.length; // Round 0 only measures the untrained network.
  roundBegan = performance.now();
  used.clear();
  if (round > 0) {
    say(`Round ${round}: playing ${SETTINGS.games} new levels, and learning from them…`);
    await trainer.runRound(round);
  }
  say(`Round ${round}: trying ${SETTINGS.heldOut} levels that it never trains on…`);
  const { policy, search } = await trainer.measure();
  const state = await trainer.snapshot();
  await breathe(); // Numbers read from a dying context are nonsense, and must not be saved.

  const solved = (games) => games.filter(({ path }) => path).length / games.length;
  const entry = {
    round,
    seconds: (run.log.at(-1)?.seconds ?? 0) + (performance.now() - roundBegan) / 1000,
    policy: solved(policy),
    search: solved(search),
    tensors: tf.memory().numTensors,
  };
  const games = policy.slice(0, SHOWN).map(forTheBoard);
  run = { ...run, log: [...run.log, entry], faults: [...run.faults, [...used]], games, state };
  await save();
  show();
}

function save(anyway = false) {
  return store.save(run, anyway).then(() => showSaving(null), showSaving);
}

async function loadRun() {
  const saved = await store.load().catch((error) => showSaving(error));
  if (saved?.format !== FORMAT) return;
  run = saved;
  if (run.state) run.state.stage ??= run.log.length; // Version 0.1 went up a stage in every round.
  if (!store.taken) showSaving(null);
}

function fail(error) {
  [working, paused] = [false, null];
  showButtons(false);
  say(`Training stopped: ${error.message} Start again begins a new run.`, true);
}

/** Time the network on the CPU and on WebGL, and take the quicker, unless the address names one. */
async function chooseBackend() {
  say("Choosing between the CPU and WebGL…");
  if (address.get("backend") === "cpu") return moveToCpu("as the address asks");
  gl = await startWebGL();
  if (!gl) return moveToCpu("because WebGL is not available");
  element("backend").textContent = "WebGL, as the address asks";
  if (address.get("backend") === "webgl") return;
  if (isImitated(gl)) return moveToCpu("because WebGL has no GPU here");

  const levels = Array(32).fill(makeLevel(1, seeded(0)));
  const milliseconds = {};
  for (const backend of ["cpu", "webgl"]) {
    await tf.setBackend(backend);
    const probe = new Trainer(0, {}, letThePageBreathe);
    milliseconds[backend] = await quickestTime(() => probe.evaluate(levels)).catch(() => Infinity);
    probe.dispose();
  }
  const times = `CPU ${milliseconds.cpu.toFixed(0)} ms, WebGL ${milliseconds.webgl.toFixed(0)} ms`;
  element("backend").textContent = `WebGL, which is quicker here (${times})`;
  if (milliseconds.cpu < CLEAR_LEAD * milliseconds.webgl) {
    await moveToCpu(`because WebGL is not clearly quicker (${times})`);
  }
}

async function moveToCpu(reason) {
  gl = null;
  await tf.setBackend("cpu");
  element("backend").textContent = `the CPU, ${reason}`;
}

function say(message, isWarning = false) {
  doing = message;
  element("notice").textContent = paused ? "Paused. Press Train to go on." : message;
  element("notice").classList.toggle("warning", isWarning);
}

function showSaving(error) {
  let cause = "its storage is blocked or full. Training goes on, but a reload will lose it.";
  if (error instanceof Taken) cause = "another tab has the saved run, so this one trains a copy.";
  if (error instanceof Diverged) cause = "the saved run has rounds that this one lacks. Choose one.";
  element("unsaved").textContent = error ? `This page cannot save: ${cause}` : "";
  element("choice").hidden = !(error instanceof Diverged);
  if (error) return;
  const round = run.log.length - 1;
  element("saved").textContent = `${round < 0 ? "a new run" : `round ${round}`}, in IndexedDB`;
}

/** A browser may clear a site's storage to make room, unless it has agreed not to. */
async function askToKeepStorage() {
  element("evictable").hidden = (await navigator.storage?.persist().catch(() => false)) ?? false;
}

/** Keep these values through a reload of this tab. */
function remember(values) {
  history.replaceState({ ...history.state, ...values }, "");
}

function show() {
  window.trainingLog = run.log;
  const column = (name) => run.log.map((entry) => entry[name]);
  const [first, last] = [run.log[0], run.log.at(-1)];
  element("search").textContent = percent(last?.search);
  element("policy").textContent = percent(last?.policy);
  element("control").textContent = percent(first?.search);
  element("seed").textContent = last
    ? `seed ${run.seed}, ${Math.round(last.seconds)} s so far`
    : "not begun";
  drawChart(element("rates"), {
    lines: {
      control: column("search").slice(0, 1),
      search: column("search"),
      policy: column("policy"),
    },
    ticks: [0, 0.25, 0.5, 0.75, 1],
    label: percent,
    shaded: run.faults.map((names) => names.some((name) => name !== "noDispose")),
  });
  const top = 100 * Math.ceil(Math.max(1, ...column("tensors")) / 100);
  drawChart(element("counts"), {
    lines: { tensors: column("tensors") },
    ticks: [0, top / 2, top],
    label: (count) => count.toLocaleString("en"),
    shaded: run.faults.map((names) => names.includes("noDispose")),
  });
}

function showMemory() {
  lastReading = performance.now();
  const { numTensors, numBytes } = tf.memory();
  element("tensors").textContent = numTensors.toLocaleString("en");
  element("megabytes").textContent = (numBytes / 1e6).toFixed(2);
  element("memory").classList.toggle("leaking", trainer.leaked.length > 0);
  element("cap").hidden = trainer.leaked.length < SETTINGS.leakCap;
}

function showButtons(training) {
  element("train").setAttribute("aria-pressed", training);
  element("pause").disabled = !training;
  remember({ training });
}

/** A game of the policy alone: its solution, or the start of its failure. */
function forTheBoard({ path, evaluated }) {
  const nodes = path ?? pathTo(evaluated.at(-1)).slice(0, LONGEST_FAILURE);
  const policies = (nodes.length ? nodes : evaluated).map(({ policy }) => policy);
  return {
    level: evaluated[0].level,
    plan: { moves: movesAlong(nodes), at: 0, policies },
    won: !!path,
  };
}

/** Replay the latest round's games, one after another, for ever. */
async function showGames() {
  board.load({ ...makeLevel(SETTINGS.pulls, seeded(1)), title: "A level that the page made" });
  for (let shown = 0; ; shown++) {
    while (!run.games.length) await sleep(200);
    const { level, plan, won } = run.games[shown % run.games.length];
    const round = run.log.length - 1;
    board.load({ ...level, title: round ? `After round ${round}` : "Untrained" });
    board.setPlan(plan);
    element("verdict").textContent = "Playing…";
    board.play();
    while (board.playing) await sleep(200);
    element("verdict").textContent = won ? "Solved." : "It did not solve this one.";
    await sleep(1200);
  }
}

function train() {
  paused?.resume();
  paused = null;
  say(doing);
  showButtons(true);
  if (!working) work().catch(fail);
}

function readSwitches() {
  for (const name of FAULTS) faults[name] = element(name).checked;
  remember({ faults });
  if (!trainer) return;
  if (!faults.noDispose) tf.dispose(trainer.leaked.splice(0));
  showMemory();
}

element("train").onclick = train;
element("pause").onclick = () => {
  paused = {};
  paused.promise = new Promise((resume) => (paused.resume = resume));
  showButtons(false);
  say(doing);
  element("train").focus({ preventScroll: true });
};
element("again").onclick = () => {
  restarting = true;
  remember({ restarting });
  train();
};
element("keep").onclick = () => save(true);
element("discard").onclick = () => {
  history.replaceState(null, ""); // This tab's faults belong to the run that it gives up.
  location.reload();
};
for (const name of FAULTS) {
  element(name).checked = history.state?.faults?.[name] ?? false;
  element(name).onchange = readSwitches;
}

if (!restarting) await loadRun();
show();
new ResizeObserver(show).observe(element("rates"));
showGames();
if (globalThis.tf) {
  element("train").disabled = element("again").disabled = false;
  say(
    run.log.length
      ? "Press Train to go on with the saved run."
      : "Press Train. The curves start to climb within a minute.",
  );
  readSwitches();
  if (history.state?.training) train();
} else {
  say("TensorFlow.js did not load. To work offline, export again with --tfjs FILE.", true);
}
