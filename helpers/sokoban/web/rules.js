// The rules of Sokoban, shared by the notebook's board and the exported page.
//
// A square is the number row * columns + column. A level is never changed in place:
// { title, rows, columns, floor: Set, goals: Set, boxes: Set, player }.

export const DIRECTIONS = "lurd";
const LARGEST = 64;
const SYMBOLS = "#@+$*. ";

export class LevelError extends Error {}

export function offset(level, direction) {
  return { l: -1, u: -level.columns, r: 1, d: level.columns }[direction];
}

export function isSolved(level) {
  return [...level.boxes].every((box) => level.goals.has(box));
}

function isFree(level, square) {
  return level.floor.has(square) && !level.boxes.has(square);
}

/** The level after one step, or null if that step is blocked. */
export function step(level, direction) {
  const ahead = level.player + offset(level, direction);
  if (isFree(level, ahead)) return { ...level, player: ahead };
  if (!level.boxes.has(ahead) || !isFree(level, ahead + offset(level, direction))) return null;
  return push(level, ahead, direction);
}

/** The level after the player, wherever they stood, has pushed `box`. */
export function push(level, box, direction) {
  const boxes = new Set(level.boxes);
  boxes.delete(box);
  boxes.add(box + offset(level, direction));
  return { ...level, boxes, player: box };
}

/** A map from each square that the player can reach without pushing to a shortest walk there. */
export function walks(level) {
  const found = new Map([[level.player, ""]]);
  for (const [square, walk] of found) {
    for (const direction of DIRECTIONS) {
      const ahead = square + offset(level, direction);
      if (isFree(level, ahead) && !found.has(ahead)) found.set(ahead, walk + direction);
    }
  }
  return found;
}

/** Equal for two positions of a level exactly when the player can walk from one to the other. */
export function positionKey(level) {
  return `${Math.min(...walks(level).keys())}:${[...level.boxes].sort((a, b) => a - b)}`;
}

/** The squares from which a lone box can be pushed to some goal. */
function liveSquares(level) {
  const live = new Set(level.goals);
  for (const square of live) {
    for (const direction of DIRECTIONS) {
      const by = offset(level, direction);
      if (level.floor.has(square + by) && level.floor.has(square + 2 * by)) live.add(square + by);
    }
  }
  return live;
}

/** Every push that the player can walk to and that ends on a live square: { box, direction }. */
export function legalPushes(level) {
  const [region, live] = [walks(level), liveSquares(level)];
  return [...level.boxes].flatMap((box) =>
    [...DIRECTIONS].flatMap((direction) => {
      const by = offset(level, direction);
      const legal = region.has(box - by) && live.has(box + by) && !level.boxes.has(box + by);
      return legal ? { box, direction } : [];
    }),
  );
}

/** What the network sees: five planes, channels last, of the level without its outer ring. */
export function toPlanes(level) {
  const planes = [level.floor, level.goals, level.boxes, walks(level).keys(), liveSquares(level)];
  const shape = [1, level.rows - 2, level.columns - 2, planes.length];
  const values = new Float32Array(shape[1] * shape[2] * shape[3]);
  planes.forEach((squares, plane) => {
    for (const square of squares) values[planes.length * innerIndex(level, square) + plane] = 1;
  });
  return { values, shape };
}

/** A square's number in the planes and in the policy, which lack the outer ring. */
function innerIndex({ columns }, square) {
  return (Math.floor(square / columns) - 1) * (columns - 2) + (square % columns) - 1;
}

/** A push's number among the network's logits, which are four to a square. */
export function pushIndex(level, { box, direction }) {
  return 4 * innerIndex(level, box) + DIRECTIONS.indexOf(direction);
}

/** Read one level in XSB notation, with an optional title above or below it. */
export function parseLevel(text) {
  const lines = text.split(/\r*\n|\r/);
  const spaced = lines.map((line) => line.replace(/[-_\u00a0]/g, " ").trimEnd());
  const plain = spaced.map((line) => line.includes("#") && /^[#@+$*.\s]*$/.test(line));
  // Lines with a wrong symbol are rows too, if they have walls and lie between two proper rows.
  const isRow = [...plain];
  let above = -1;
  lines.forEach((line, i) => {
    if (plain[i] && above >= 0) isRow.fill(true, above, i);
    if (plain[i]) above = i;
    else if (!/#.*#/.test(line)) above = -1;
  });
  const blocks = [];
  isRow.forEach((row, i) => {
    if (row && !isRow[i - 1]) blocks.push({ first: i, rows: [] });
    if (row) blocks.at(-1).rows.push(spaced[i]);
  });
  const boards = blocks.filter(({ rows }) => rows.length > 2 || /[@+$*.]/.test(rows.join("")));
  if (boards.length === 0) {
    throw new LevelError(
      "Found no level. A level is rows of # (wall), @ (player), $ (box) and . (goal).",
    );
  }
  if (boards.length > 1) throw new LevelError(`Found ${boards.length} levels. Give one at a time.`);
  const notes = lines.filter((_, i) => !isRow[i]).map((line) => line.replace(/^[\s;#]+/, "").trim());
  const title = notes.find((note) => /^title\s*:/i.test(note)) ?? notes.find(Boolean) ?? "1";
  return buildLevel(title.replace(/^title\s*:\s*/i, ""), boards[0].rows, boards[0].first + 1);
}

function buildLevel(title, indented, firstLine) {
  const refusal = (problem, row = 0) =>
    new LevelError(`Level "${title}", line ${firstLine + row}: ${problem}`);
  const margin = indented.reduce((least, line) => Math.min(least, line.search(/\S/)), Infinity);
  const rows = indented.length;
  const columns = indented.reduce((most, line) => Math.max(most, line.length - margin), 0);
  if (Math.max(rows, columns) > LARGEST) {
    throw refusal(`it has ${rows} rows and ${columns} columns; the limit is ${LARGEST}.`);
  }
  const rowOf = (square) => Math.floor(square / columns);
  const tabbed = indented.findIndex((line) => !line.startsWith(indented[0].slice(0, margin)));
  const symbols = indented.flatMap((line) => line.slice(margin).padEnd(columns).split(""));
  const odd = symbols.findIndex((symbol) => !SYMBOLS.includes(symbol));
  if (tabbed >= 0 || symbols[odd] === "\t") {
    const row = tabbed >= 0 ? tabbed : rowOf(odd);
    throw refusal("a tab could stand for any number of squares. Use spaces.", row);
  }
  if (odd >= 0) {
    const problem = `"${symbols[odd]}" is not one of the symbols # @ + $ * . - _ and space.`;
    throw refusal(problem, rowOf(odd));
  }

  const squares = (kinds) => [...symbols.keys()].filter((i) => kinds.includes(symbols[i]));
  const players = squares("@+");
  if (players.length === 0) {
    throw refusal("it has no player. Mark one with @, or with + on a goal.");
  }
  if (players.length > 1) {
    throw refusal(`it has ${players.length} players, and needs exactly one.`, rowOf(players[1]));
  }

  const open = new Set(squares("@+$*. "));
  const onEdge = (i) => [0, rows - 1].includes(rowOf(i)) || [0, columns - 1].includes(i % columns);
  const flood = (starts) => {
    const found = new Set(starts);
    for (const i of found) {
      const sideways = [i - 1, i + 1].filter((next) => rowOf(next) === rowOf(i));
      for (const next of [...sideways, i - columns, i + columns]) if (open.has(next)) found.add(next);
    }
    return found;
  };
  const outside = flood([...open].filter(onEdge));
  if (outside.has(players[0])) {
    const wallsAround = (i) =>
      symbols.slice(i - (i % columns), i).includes("#") &&
      symbols.slice(i, i - (i % columns) + columns).includes("#");
    const hole = [...flood(players)].find((i) => onEdge(i) || !wallsAround(i));
    throw refusal("its wall has a hole, or a blank line splits it.", rowOf(hole));
  }
  const stray = squares("$.").find((i) => outside.has(i));
  if (stray !== undefined) throw refusal("a box or a goal is outside the walls.", rowOf(stray));

  const inside = (kinds) => new Set(squares(kinds).filter((i) => !outside.has(i)));
  const [floor, goals, boxes] = [inside("@+$*. "), inside(".*+"), inside("$*")];
  if (boxes.size !== goals.size) {
    throw refusal(`its boxes (${boxes.size}) and goals (${goals.size}) differ in number.`);
  }
  return { title, rows, columns, floor, goals, boxes, player: players[0] };
}
