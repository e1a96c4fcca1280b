// Random levels that are sure to be solvable: dig a room, then pull the boxes off their goals.

import { DIRECTIONS, offset, positionKey, walks } from "./rules.js";

export const SIZE = 8; // squares along a side, walls included
export const BOXES = 3;
const BEAM = 3; // positions kept after each pull

/** Like Math.random, but the same whole numbers always give the same draws. */
export function seeded(...seeds) {
  let state = 0;
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (bits ^ (bits >>> 16)) >>> 0;
  };
  for (const seed of seeds) state = next() ^ seed;
  return () => next() / 2 ** 32;
}

export function pick(items, random) {
  return items[Math.floor(random() * items.length)];
}

/** Up to `count` different items. */
export function pickSome(items, count, random) {
  const keyed = items.map((item) => [random(), item]).sort(([a], [b]) => a - b);
  return keyed.slice(0, count).map(([, item]) => item);
}

/** A level that can be solved in `pulls` pushes or fewer, and is not solved yet. */
export function makeLevel(pulls, random) {
  for (;;) {
    const floor = dig(random);
    const [player, ...goals] = pickSome([...floor], 1 + BOXES, random);
    const room = { title: "", rows: SIZE, columns: SIZE, floor, goals: new Set(goals) };
    const level = playBackwards({ ...room, boxes: room.goals, player }, pulls, random);
    const moved = level ? [...level.boxes].filter((box) => !room.goals.has(box)).length : 0;
    if (moved >= Math.min(BOXES, pulls / 3)) return level;
  }
}

/** The floor that a digger leaves who wanders about, and now and then swings to one side. */
function dig(random) {
  const inside = (square) =>
    [square % SIZE, (square / SIZE) | 0].every((i) => i > 0 && i < SIZE - 1);
  const headings = [-1, -SIZE, 1, SIZE];
  const wanted = (SIZE - 2) ** 2 * (0.5 + 0.25 * random());
  let digger = pick([...Array(SIZE * SIZE).keys()].filter(inside), random);
  let heading = pick(headings, random);
  const floor = new Set([digger]);
  while (floor.size < wanted) {
    if (random() < 0.3 || !inside(digger + heading)) {
      heading = pick(headings, random);
      continue;
    }
    digger += heading;
    floor.add(digger);
    for (const by of headings) if (random() < 0.3 && inside(digger + by)) floor.add(digger + by);
  }
  return floor;
}

/** A position that is `pulls` pulls from `solved`, with none repeated on the way, if there is one. */
function playBackwards(solved, pulls, random) {
  const seen = new Set([positionKey(solved)]);
  let beam = [solved];
  for (let pull = 0; pull < pulls; pull++) {
    const options = pickSome(beam.flatMap(afterEachPull), Infinity, random);
    beam = [];
    while (options.length && beam.length < BEAM) {
      const [level, before] = [options.pop(), seen.size];
      if (seen.add(positionKey(level)).size > before) beam.push(level);
    }
  }
  return beam[0];
}

function afterEachPull(level) {
  const region = walks(level);
  return [...level.boxes].flatMap((box) =>
    [...DIRECTIONS].flatMap((direction) => {
      const by = offset(level, direction);
      if (!region.has(box + by) || !region.has(box + 2 * by)) return [];
      const boxes = new Set([...level.boxes].map((other) => (other === box ? box + by : other)));
      return { ...level, boxes, player: box + 2 * by };
    }),
  );
}

/** A sample under one of the square's eight symmetries; number 0 changes nothing. */
export function turned({ level, push, value }, symmetry) {
  const move = (square) => {
    let [row, column] = [Math.floor(square / SIZE), square % SIZE];
    if (symmetry & 1) column = SIZE - 1 - column;
    if (symmetry & 2) row = SIZE - 1 - row;
    return symmetry & 4 ? column * SIZE + row : row * SIZE + column;
  };
  const moveAll = (squares) => new Set([...squares].map(move));
  const [floor, goals, boxes] = [level.floor, level.goals, level.boxes].map(moveAll);
  const result = { level: { ...level, floor, goals, boxes, player: move(level.player) }, value };
  if (push) {
    const [box, ahead] = [move(push.box), move(push.box + offset(level, push.direction))];
    result.push = { box, direction: [...DIRECTIONS].find((d) => box + offset(level, d) === ahead) };
  }
  return result;
}
