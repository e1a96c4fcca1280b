// The rules of Sokoban, shared by the notebook's board and the exported page.
//
// A square is the number row * columns + column. A level is never changed in place:
// { title, rows, columns, floor: Set, goals: Set, boxes: Set, player }.

export const DIRECTIONS = "lurd";
const LARGEST = 64;
const LONGEST_TEXT = 20_000; // characters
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

// Reading a level. This follows `levels.py` and `_collections.py` step by step, so that the same
// text gives the same level, or the same message, here and in Python. A line is { number, text }.

const AS_XSB = { p: "@", P: "+", b: "$", B: "*", "-": " ", _: " ", "\u00a0": " " };
const PLAIN_ROW = /^(?=.*#)[-#@+$*._\s]+$/;
// With SOK's letters, counts, brackets and bars. It runs from wall to wall, which "#12" does not.
const SOK_ROW = /^(?=.*#)[-_\s\d(]*[#*B][-#@+$*._\spPbB\d()|]*(?<=[#*B)|])$/;
// A plain row but for one unknown symbol, as in "###x###". A heading such as "## A" is not one.
const MISTYPED_ROW = /^(?!#+ \S( #+)?$)(?=.*#)(?=.{4})[-#@+$*._ ]*[^\s\d;][-#@+$*._ ]*$/u;
// A comment, or three different letters in a row and no wall at both ends.
const PROSE = /^(?:;|::|(?!#.*#$).*([\p{L}_])(?!\1)([\p{L}_])(?!\1|\2)[\p{L}_])/u;
const FIELD = /^(title|author|comment(-end)?|date|collection|copyright|e-?mail|url|solution)\s*:/i;
const TITLE = /^title\s*:/i;
const NUMBERED = /^(level\s*)?\d+(?![\p{L}\p{N}_])/iu;

/** Read one level: XSB or SOK text, with an optional title above or below it, or SLC. */
export function parseLevel(text) {
  if (text.length > LONGEST_TEXT) {
    throw new LevelError("This is too much text for one level. Give one at a time.");
  }
  const listings = text.trimStart().startsWith("<") ? slcListings(text) : textListings(text);
  if (listings.length === 0) {
    throw new LevelError(
      "Found no level. A level is rows of # (wall), @ (player), $ (box) and . (goal).",
    );
  }
  if (listings.length > 1) {
    throw new LevelError(`Found ${listings.length} levels. Give one at a time.`);
  }
  return buildLevel(listings[0].title || "1", listings[0].lines);
}

/** R for a sure row, even in symbols not ours; w for walls; f for floor alone; else a space. */
function kindOf(line) {
  if (PLAIN_ROW.test(line) || SOK_ROW.test(line.replace(/(\d{0,9}[-_]){1,64}$/, ""))) return "R";
  const hasPieces = /.[@$].|#\|.*#/.test(line) && line.length > 4;
  if (MISTYPED_ROW.test(line) || (hasPieces && !PROSE.test(line))) return "R";
  if (/#.*#/.test(line) && !/^(;|::)/.test(line)) return "w";
  return /^\d*[-_*][-_*\s\d]*$/.test(line) ? "f" : " ";
}

/** Each board with its title. A board starts and stops at a sure row. */
function textListings(text) {
  const lines = text.replace(/^\ufeff/, "").split(/\r*\n|\r/);
  const marks = lines.map((line) => kindOf(line.trim())).join("");
  const spans = (pattern, [from, to]) =>
    [...marks.slice(from, to).matchAll(pattern)].map(({ index, 0: { length } }) => [
      from + index,
      from + index + length,
    ]);
  const symbols = (span) => lines.slice(...span).join("");
  return spans(/R([Rwf]*R)?/g, [0, lines.length])
    .flatMap((whole) => {
      // A row of floor alone belongs to its board, but between two players it is a dividing line.
      const players = symbols(whole).match(/[@+pP]/g) ?? [];
      return players.length > 1 ? spans(/R([Rw]*R)?/g, whole) : [whole];
    })
    .filter(([from, to]) => to - from > 2 || /[@+$*.pP|]/.test(symbols([from, to]))) // no ornament
    .map(([from, to]) => ({
      title: titleAround(lines.slice(0, from), lines.slice(to)),
      lines: lines.slice(from, to).map((text, i) => ({ number: from + i + 1, text })),
    }));
}

/** A title from the paragraph above a board, or else from the one below it. */
function titleAround(above, below) {
  const paragraphs = (lines) =>
    (lines.map((line) => line.trim()).join("\n").match(/.+(\n.+)*/g) ?? []).map((paragraph) =>
      paragraph.split("\n"),
    );
  const [heading, caption = []] = [paragraphs(above).at(-1), paragraphs(below)[0]];
  const isNamedBelow = below[0]?.trim() && caption.some((line) => TITLE.test(line));
  const lines = (heading && !isNamedBelow ? heading : caption)
    .filter((line) => !line.startsWith("::"))
    .map((line) => line.replace(/^[;#]+/, "").trim());
  const field = lines.find((line) => TITLE.test(line))?.replace(TITLE, "").trim();
  const names = lines.filter((line) => !FIELD.test(line) && /[\p{L}\p{N}]/u.test(line));
  return field ?? names.find((name) => NUMBERED.test(name)) ?? names[0];
}

/** Each <Level> element, with its <L> elements as lines. */
function slcListings(text) {
  const xml = new DOMParser().parseFromString(text.trimStart(), "text/xml");
  if (text.includes("<!ENTITY") || xml.querySelector("parsererror")) {
    throw new LevelError("This starts with <, but it is not a well-formed SLC file.");
  }
  const numbers = text.split("\n").flatMap((line, i) => (line.match(/<L[\s/>]/g) ?? []).fill(i + 1));
  return [...xml.querySelectorAll("Level")].map((level) => ({
    title: level.getAttribute("Id")?.trim(),
    lines: [...level.querySelectorAll("L")].map(({ textContent: text }) => ({
      number: numbers.shift(),
      text,
    })),
  }));
}

/**
 * The rows in XSB, with "3#" as "###", "2(#-)" as "# # " and "|" as a new row.
 * Returns null as soon as the counts make more than `most` squares.
 */
function decoded(lines, most) {
  const run = /(\d{1,9})([^\d()])|(\d{0,9})\(([^\d()]*)\)/u; // innermost first
  const rows = [];
  for (const { number, text } of lines) {
    let line = [...text].map((symbol) => AS_XSB[symbol] ?? symbol).join("").trimEnd();
    for (let found; (found = run.exec(line)); ) {
      const [count, symbols] = [Number(found[1] || found[3] || 1), found[2] || found[4] || ""];
      if (line.length + count * symbols.length > most) return null;
      line = line.replace(run, () => symbols.repeat(count));
    }
    most -= line.length;
    for (const row of line.replace(/\|$/, "").split("|")) rows.push({ number, text: row.trimEnd() });
  }
  return rows;
}

function buildLevel(title, written) {
  const lines = decoded(written, 2 * LARGEST ** 2);
  const refusal = (problem, row = 0) =>
    new LevelError(`Level "${title}", line ${(lines ?? written)[row]?.number ?? 1}: ${problem}`);
  if (!lines) throw refusal(`its counts go past the limit of ${LARGEST}.`);
  const texts = lines.map(({ text }) => text);
  const [first = "", ...others] = texts.filter(Boolean);
  let margin = first.match(/^[ \t]*/)[0]; // the indentation that all the rows share
  while (!others.every((text) => text.startsWith(margin))) margin = margin.slice(0, -1);
  const grid = texts.map((text) => [...text.slice(margin.length)]);
  const [rows, columns] = [grid.length, Math.max(0, ...grid.map(({ length }) => length))];
  if (Math.max(rows, columns) > LARGEST) {
    throw refusal(`it has ${rows} rows and ${columns} columns; the limit is ${LARGEST}.`);
  }
  const rowOf = (square) => Math.floor(square / columns);
  const symbols = grid.flatMap((row) => [...row, ..." ".repeat(columns - row.length)]);
  const odd = symbols.findIndex((symbol) => !SYMBOLS.includes(symbol));
  if (symbols[odd] === "\t") {
    throw refusal("a tab could stand for any number of squares. Use spaces.", rowOf(odd));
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
