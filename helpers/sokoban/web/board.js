// A board that can be played with keys, buttons or touch, and that replays solutions.

import { DIRECTIONS, isSolved, offset, positionKey, step, walks } from "./rules.js";

const KEYS = { ArrowLeft: "l", ArrowUp: "u", ArrowRight: "r", ArrowDown: "d" };
const ACTIONS = { z: "undo", backspace: "undo", r: "restart", h: "hint" };
const FAINTEST_ARROW = 0.02; // probability
const SHORTEST_SWIPE = 24; // pixels
const PAUSE = { walk: 90, push: 520 }; // milliseconds before each step of a replay

// Users' text never goes into this markup: titles and messages are set with textContent.
const MARKUP = `
  <div class="sokoban-head"><b class="sokoban-title"></b><span class="sokoban-count"></span></div>
  <div class="sokoban-status" role="status"></div>
  <svg class="sokoban-picture" role="img"></svg>
  <div class="sokoban-replay">
    <button type="button" data-action="play">Play</button>
    <input type="range" min="0" aria-label="Step of the replay">
  </div>
  <div class="sokoban-controls">
    <span>
      <button type="button" data-move="l" aria-label="Left">←</button>
      <button type="button" data-move="u" aria-label="Up">↑</button>
      <button type="button" data-move="d" aria-label="Down">↓</button>
      <button type="button" data-move="r" aria-label="Right">→</button>
    </span>
    <span>
      <button type="button" data-action="undo" title="Z or Backspace">Undo</button>
      <button type="button" data-action="restart" title="R">Restart</button>
      <button type="button" data-action="hint" title="H">Hint</button>
    </span>
  </div>`;

const BOX = `<rect x="-.38" y="-.38" width=".76" height=".76" rx=".1"/><circle r=".155"/>`;
const PLAYER = `<circle class="halo" r=".425"/><circle class="body" r=".35"/>
  <circle fill="#fff" cx="-.13" cy="-.06" r=".095"/><circle fill="#fff" cx=".13" cy="-.06" r=".095"/>
  <circle cx="-.13" cy="-.05" r=".045"/><circle cx=".13" cy="-.05" r=".045"/>`;
const ARROW = "0,-.1 .48,-.1 .48,-.28 .9,0 .48,.28 .48,.1 0,.1";

function isCommand({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  return ctrlKey || metaKey || altKey || (shiftKey && key === "Enter");
}

export class Board {
  /**
   * `onMove(moves)` hears of every change of position, and `onReplay()` of a replay starting or
   * stopping. With `onHint` there is a Hint button.
   */
  constructor(parent, { onMove = () => {}, onReplay = () => {}, onHint }) {
    Object.assign(this, { onMove, onReplay, onHint, timer: null });
    this.root = document.createElement("div");
    this.root.className = "sokoban";
    this.root.tabIndex = 0;
    this.root.setAttribute("role", "application");
    this.root.setAttribute("aria-label", "Sokoban board. Use the arrow keys.");
    this.root.innerHTML = MARKUP;
    this.find("[data-action=hint]").hidden = !onHint;
    parent.append(this.root);
    this.listen();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  /** The position on show. */
  get level() {
    return this.positions[this.at];
  }

  /** The moves that led to it, in LURD notation. */
  get moves() {
    return this.line.slice(0, this.at);
  }

  get playing() {
    return this.timer !== null;
  }

  focus() {
    this.root.focus({ preventScroll: true });
  }

  /** Hand the keyboard back to the notebook's cell, or to the page. */
  leave() {
    document.activeElement.blur();
    this.root.closest(".jp-Cell")?.focus({ preventScroll: true });
  }

  load(level) {
    this.pause();
    // `line` holds the moves made, then any that a replay has still to make.
    Object.assign(this, { positions: [level], line: "", at: 0, policies: new Map() });
    this.find(".sokoban-title").textContent = level.title;
    this.drawGround();
    this.draw("Use the arrow keys, swipe, or tap a square.");
  }

  /** Lay out `moves` from the start, and show the position after the first `at` of them. */
  setLine(moves, at = moves.length) {
    this.pause();
    Object.assign(this, { positions: [this.positions[0]], line: "", at: 0 });
    for (const move of moves.toLowerCase()) if (!this.append(move)) break;
    this.at = Math.min(at, this.line.length);
    this.draw();
  }

  /** Lay out a plan. `policies` has one entry for each push after `at`, or one for `at` itself. */
  setPlan({ moves, at, policies }) {
    this.setLine(moves, at);
    const pushes = [...this.line].flatMap((move, i) => (i >= at && "LURD".includes(move) ? i : []));
    const positions = (pushes.length ? pushes : [this.at]).map((i) => this.positions[i]);
    this.policies = new Map(policies.map((policy, i) => [positionKey(positions[i]), policy]));
    this.draw("Press Play, or drag the slider.");
  }

  /** Lay out a plan that starts from the position on show, and point at its first push. */
  showHint(plan) {
    this.setPlan(plan);
    const next = this.line.slice(this.at).search(/[LURD]/);
    if (next < 0) return this.say("The agent found no solution from here. Undo, or restart.");
    const [x, y] = this.place(this.positions[this.at + next + 1].player);
    const ring = `<circle class="ring" cx="${x}" cy="${y}" r=".62"/>`;
    this.find(".arrows").insertAdjacentHTML("afterbegin", ring);
    const way = { L: "left", U: "up", R: "right", D: "down" }[this.line[this.at + next]];
    this.say(`Push the circled box ${way}. Play shows the rest.`);
  }

  append(direction) {
    const before = this.positions[this.at];
    const after = DIRECTIONS.includes(direction) && step(before, direction);
    if (!after) return false;
    const move = after.boxes === before.boxes ? direction : direction.toUpperCase();
    if (this.line[this.at] !== move) {
      this.line = this.moves + move;
      this.positions.splice(this.at + 1, Infinity, after);
    }
    this.at += 1;
    return true;
  }

  move(directions) {
    this.pause();
    // A win stands until it is undone.
    for (const direction of directions) if (!isSolved(this.level)) this.append(direction);
    this.goTo(this.at);
  }

  goTo(at) {
    this.at = at;
    this.draw();
    this.onMove(this.moves);
  }

  undo() {
    this.pause();
    this.goTo(Math.max(this.at - 1, 0));
  }

  restart() {
    this.pause();
    this.goTo(0);
  }

  hint() {
    this.pause();
    if (this.onHint && !isSolved(this.level)) this.onHint();
  }

  play() {
    if (this.playing) return this.pause();
    if (this.at === this.line.length) this.goTo(0);
    const advance = () => {
      if (this.at === this.line.length) return this.pause();
      const wait = "LURD".includes(this.line[this.at]) ? PAUSE.push : PAUSE.walk;
      this.timer = setTimeout(() => {
        this.goTo(this.at + 1);
        advance();
      }, wait);
    };
    this.find("[data-action=play]").textContent = "Pause";
    advance();
    this.onReplay();
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.find("[data-action=play]").textContent = "Play";
    this.onReplay();
  }

  say(message) {
    this.find(".sokoban-status").textContent = message;
  }

  /** Act on a key, if it is one of the board's. */
  press(event) {
    const [direction, action] = [KEYS[event.key], ACTIONS[event.key.toLowerCase()]];
    if (isCommand(event) || (!direction && !action)) return;
    event.preventDefault();
    direction ? this.move(direction) : this[action]();
  }

  listen() {
    const slider = this.find("input");
    this.root.addEventListener("keydown", (event) => {
      const { key, target } = event;
      if (key === "Escape") this.leave();
      // A notebook keeps its commands, such as Ctrl+S and Shift+Enter. Its plain keys would do
      // harm here: D twice, from a hand used to WASD, deletes the cell.
      if (isCommand(event) || ["Escape", "Tab"].includes(key)) return;
      event.stopPropagation();
      // Someone who came to the slider with Tab needs the arrow keys to move it.
      if (target !== slider || !KEYS[key]) this.press(event);
    });
    slider.addEventListener("pointerup", () => this.focus());
    this.root.addEventListener("click", ({ target }) => {
      if (target.dataset.move) this.move(target.dataset.move);
      if (target.dataset.action) this[target.dataset.action]();
      // Safari does not focus a button that is clicked.
      if (!this.root.contains(document.activeElement)) this.focus();
    });
    slider.addEventListener("input", () => {
      this.pause();
      this.goTo(slider.valueAsNumber);
    });

    const picture = this.find("svg");
    let down = null;
    picture.addEventListener("pointerdown", (event) => {
      // A mouse's first click only gives the board the keyboard.
      const wakes = event.pointerType === "mouse" && !this.root.contains(document.activeElement);
      down = wakes || event.button !== 0 ? null : event;
      picture.setPointerCapture(event.pointerId);
      this.focus();
    });
    picture.addEventListener("pointerup", (up) => {
      if (!down) return;
      const [x, y] = [up.clientX - down.clientX, up.clientY - down.clientY];
      down = null;
      if (Math.hypot(x, y) < SHORTEST_SWIPE) this.tap(up);
      else this.move(Math.abs(x) > Math.abs(y) ? (x < 0 ? "l" : "r") : y < 0 ? "u" : "d");
    });
  }

  /** Walk to the square that was tapped, or push the box on it if it is next to the player. */
  tap({ clientX, clientY }) {
    const { level } = this;
    const point = new DOMPoint(clientX, clientY);
    const { x, y } = point.matrixTransform(this.find("svg").getScreenCTM().inverse());
    if (Math.round(x) < 0 || Math.round(x) >= level.columns) return;
    const square = Math.round(y) * level.columns + Math.round(x);
    const beside = [...DIRECTIONS].find((d) => level.player + offset(level, d) === square);
    this.move(beside ?? walks(level).get(square) ?? "");
  }

  place(square) {
    return [square % this.level.columns, Math.floor(square / this.level.columns)];
  }

  drawGround() {
    const { rows, columns, floor, goals, boxes } = this.level;
    const around = [-columns, 0, columns].flatMap((row) => [row - 1, row, row + 1]);
    const walls = new Set([...floor].flatMap((square) => around.map((by) => square + by)));
    const places = (squares) => [...squares].map((square) => this.place(square));
    const tiles = (name, at) =>
      `<path class="${name}" d="${at.map(([x, y]) => `M${x - 0.5} ${y - 0.5}h1v1h-1z`).join("")}"/>`;
    const picture = this.find("svg");
    picture.setAttribute("viewBox", `-.5 -.5 ${columns} ${rows}`);
    picture.style.maxHeight = `min(${rows} * var(--square), var(--tallest))`;
    picture.innerHTML = [
      tiles("wall", places(walls)),
      tiles("floor", places(floor)),
      tiles("chequer", places(floor).filter(([x, y]) => (x + y) % 2)),
      ...places(goals).map(([x, y]) => `<circle class="goal" cx="${x}" cy="${y}" r=".19"/>`),
      `<g class="box">${BOX}</g>`.repeat(boxes.size),
      `<g class="player">${PLAYER}</g><g class="arrows"></g>`,
    ].join("");
    const pieces = picture.querySelectorAll(".box");
    this.pieces = new Map([...boxes].map((square, i) => [square, pieces[i]]));
  }

  draw(message = "") {
    const { level } = this;
    // Boxes that did not move keep their elements, so that only the pushed one slides.
    const moved = [...this.pieces].filter(([square]) => !level.boxes.has(square));
    this.pieces = new Map([...level.boxes].map((s) => [s, this.pieces.get(s) ?? moved.pop()[1]]));
    for (const [square, piece] of [...this.pieces, [level.player, this.find(".player")]]) {
      piece.style.transform = `translate(${this.place(square).join("px, ")}px)`;
      piece.classList.toggle("home", level.goals.has(square));
    }
    const policy = this.policies.size ? (this.policies.get(positionKey(level)) ?? []) : [];
    this.find(".arrows").innerHTML = policy.map((entry) => this.arrow(entry)).join("");

    const pushes = this.moves.replace(/[lurd]/g, "").length;
    const home = [...level.boxes].filter((box) => level.goals.has(box)).length;
    const count = (n, one, many) => `${n} ${n === 1 ? one : many}`;
    const counts = `${count(this.at, "step", "steps")}, ${count(pushes, "push", "pushes")}`;
    this.find(".sokoban-count").textContent = counts;
    this.find("svg").setAttribute("aria-label", `${home} of ${level.boxes.size} boxes on goals`);
    Object.assign(this.find("input"), { max: this.line.length, value: this.at });
    this.find(".sokoban-replay").classList.toggle("empty", this.line === "");
    this.root.classList.toggle("solved", isSolved(level));
    this.say(isSolved(level) ? `Solved in ${counts}.` : message);
  }

  arrow({ box, direction, probability }) {
    if (probability < FAINTEST_ARROW) return "";
    const [turn, size] = [90 * "rdlu".indexOf(direction), 0.25 + 0.75 * Math.sqrt(probability)];
    const transform = `translate(${this.place(box)}) rotate(${turn}) translate(.22) scale(${size})`;
    return `<polygon points="${ARROW}" transform="${transform}"/>`;
  }
}
