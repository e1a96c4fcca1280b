// The exported page: a board, the agent, and a view of the agent's memory.

import { Agent, LEAK_CAP } from "./agent.js";
import { Board } from "./board.js";
import { isSolved, LevelError, parseLevel } from "./rules.js";
import { movesAlong, search } from "./search.js";

const BUDGET = 2000; // evaluations for one search
const BURST = 1000; // evaluations for the button that exercises the network
const REFRESH = 100; // milliseconds
const LONGEST_HISTORY = 600; // points on the chart

const element = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");

export const agent = new Agent(readMemory);
export const board = new Board(element("board"), { onHint: () => think(false), onReplay: showStop });
let job = null; // What the agent is busy with, if anything: { stopped, finished }.
let memory = null;
let refresh = null;
let history = [];

function stop() {
  if (job) job.stopped = true;
}

function showStop() {
  element("stop").disabled = !job && !board.playing;
}

/** Give the agent one task at a time. A task polls `goOn()`, and ends soon after it is false. */
async function start(task) {
  if (!agent.model) return board.say("The agent is not loaded, but you can still play.");
  stop();
  const [previous, mine] = [job, { stopped: false }];
  job = mine;
  showStop();
  mine.finished = (async () => {
    await previous?.finished;
    await task(() => !mine.stopped).catch((error) => board.say(`The agent failed: ${error.message}`));
  })();
  await mine.finished;
  if (job === mine) job = null;
  showStop();
}

function think(thenPlay) {
  board.pause();
  if (isSolved(board.level)) board.restart();
  const { level, moves: made } = board;
  return start(async (notStopped) => {
    const goOn = () => notStopped() && board.level === level;
    const report = (evaluations) => {
      if (goOn()) board.say(`Searching: ${number(evaluations)} evaluations…`);
      return goOn();
    };
    const evaluate = (position) => agent.evaluate(position);
    const { path, evaluated } = await search(level, evaluate, BUDGET, { goOn: report });
    if (!goOn()) return;
    const policies = (path ?? evaluated.slice(0, 1)).map(({ policy }) => policy);
    board.showHint({ moves: made + movesAlong(path ?? []), at: made.length, policies });
    const outcome = path ? "a solution" : "no solution";
    element("outcome").textContent = `${outcome}, after ${number(evaluated.length)} evaluations`;
    if (thenPlay && path) board.play();
  });
}

/** Read now, between evaluations, when no tensor is in passing use. Draw later, and less often. */
function readMemory() {
  memory = tf.memory();
  refresh ??= setTimeout(showMemory, REFRESH);
}

function showMemory() {
  refresh = null;
  const { numTensors, numBytes } = memory;
  element("backend").textContent = agent.backendNote;
  element("backend").classList.toggle("warning", agent.backendNote !== "WebGL");
  element("source").textContent = agent.sourceNote;
  element("evaluations").textContent = number(agent.evaluations);
  element("tensors").textContent = number(numTensors);
  element("megabytes").textContent = (numBytes / 1e6).toFixed(1);
  element("cap").hidden = agent.leaked.length < LEAK_CAP;
  element("memory").classList.toggle("leaking", agent.leaked.length > 0);

  // Thin out the whole history, so that the chart is not a leak of its own.
  if (history.length === LONGEST_HISTORY) history = history.filter((_, i) => i % 2 === 0);
  history.push([agent.evaluations, numTensors]);
  const width = Math.max(agent.evaluations, 1);
  const height = Math.max(...history.map(([, count]) => count), 3 * history[0][1]);
  const points = history.map(([x, y]) => `${(100 * x) / width},${100 - (100 * y) / height}`);
  element("history").setAttribute("points", points.join(" "));
}

function load(text) {
  const level = parseLevel(text);
  if (isSolved(level)) {
    const why = level.boxes.size ? "every box is on a goal already" : "it has no box";
    throw new LevelError(`Level "${level.title}": ${why}, so there is nothing to solve.`);
  }
  stop();
  board.load(level);
  element("outcome").textContent = "none yet";
  element("problem").textContent = "";
}

// The keys also play from the menu and the buttons above the board. Space still opens the menu.
document.addEventListener("keydown", (event) => {
  if (event.target.closest("#game")) board.press(event);
});
element("solve").onclick = () => think(true);
element("stop").onclick = () => {
  stop();
  board.pause();
  board.say("Stopped.");
  board.focus(); // The button is about to be disabled, and would take the keys with it.
};
element("leak").onchange = ({ target }) => agent.setLeaking(target.checked);
element("burst").onclick = () =>
  start(async (goOn) => {
    for (let i = 0; i < BURST && goOn(); i++) await agent.evaluate(board.level);
  });
element("levels").onchange = ({ target }) => {
  load(target.value);
  board.focus();
};
element("load").onclick = () => {
  try {
    load(element("own").value);
    element("levels").selectedIndex = -1;
    board.root.focus(); // This scrolls back up to the board.
  } catch (error) {
    if (!(error instanceof LevelError)) throw error;
    element("problem").textContent = error.message;
  }
};

try {
  const levels = (await (await fetch("levels.txt")).text()).trim().split(/\n\s*\n/);
  for (const text of levels) element("levels").add(new Option(parseLevel(text).title, text));
  load(levels[0]);
} catch (error) {
  load(element("own").placeholder);
  element("problem").textContent = `Could not read levels.txt. ${error.message}`;
}

try {
  element("notice").textContent = "Loading the agent…";
  if (!globalThis.tf) {
    throw new Error("TensorFlow.js did not load. To work offline, export again with --tfjs FILE.");
  }
  await agent.start();
  for (const id of ["solve", "burst", "leak"]) element(id).disabled = false;
  element("notice").hidden = true;
} catch (error) {
  element("notice").textContent = `The agent could not start, but you can play. ${error.message}`;
  element("notice").classList.add("warning");
}
