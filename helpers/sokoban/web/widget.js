// The board as a notebook widget. `board.py` holds the other half.

import { Board } from "./board.js";
import { parseLevel } from "./rules.js";

const PATIENCE = 5000; // milliseconds to wait for a hint before saying why it may not come

function render({ model, el }) {
  const { level, title, hints, plan } = model.get("_setup");
  const board = new Board(el, {
    onMove(moves) {
      model.set("moves", moves);
      model.save_changes();
    },
    onHint: hints && askForHint,
  });

  let waiting = null;

  function askForHint() {
    const asked = board.moves;
    board.say("Thinking…");
    clearTimeout(waiting);
    waiting = setTimeout(() => {
      if (board.moves === asked) board.say("The kernel is busy or gone. If gone, run this cell again.");
    }, PATIENCE);
    model.send({ moves: board.moves });
  }

  function showMoves() {
    const moves = model.get("moves");
    if (moves === board.moves) return;
    board.setLine(board.line.startsWith(moves) ? board.line : moves, moves.length);
  }

  board.load({ ...parseLevel(level), title });
  if (plan) board.setPlan(plan);
  showMoves();
  model.on("change:moves", showMoves);
  model.on("msg:custom", (hint) => {
    clearTimeout(waiting);
    // The player may have moved on while the agent thought.
    if (hint.moves.slice(0, hint.at) === board.moves) board.showHint(hint);
  });
  return () => board.pause();
}

export default { render };
