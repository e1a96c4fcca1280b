// Best-first search over pushes, guided by the network, as in `helpers.sokoban.solve`.

import { isSolved, legalPushes, offset, positionKey, push, pushIndex, walks } from "./rules.js";

const POLICY_WEIGHT = 0.2; // A push scores its position's value times probability ** this.

/** The softmax of a position's logits over its legal pushes: [{ box, direction, probability }]. */
export function policyFrom(logits, level) {
  const pushes = legalPushes(level);
  const scores = pushes.map((one) => logits[pushIndex(level, one)]);
  const weights = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return pushes.map((one, i) => ({ ...one, probability: weights[i] / total }));
}

/**
 * Search with `evaluate(level)`, at most `budget` times and while `goOn(evaluations)` is true.
 * Without `backtrack` the policy plays alone: its favourite push to a new position, every time.
 *
 * Returns { path, evaluated }. Both are lists of nodes, { level, policy, value }: those on the
 * solution, each with the `push` made there, or null for no solution; and all that were evaluated.
 */
export async function search(
  start,
  evaluate,
  budget,
  { goOn = () => true, backtrack = true } = {},
) {
  const [untried, seen, evaluated] = [[{ level: start }], new Set(), []];
  while (untried.length) {
    const best = untried.reduce((top, { score }, i) => (score > untried[top].score ? i : top), 0);
    const [node] = untried.splice(best, 1);
    node.level ??= push(node.parent.level, node.box, node.direction);
    if (isSolved(node.level)) return { path: pathTo(node), evaluated };
    const key = positionKey(node.level);
    if (seen.has(key)) continue;
    if (seen.size === budget || !goOn(seen.size)) break;
    seen.add(key);
    const { policy, value } = await evaluate(node.level);
    evaluated.push(Object.assign(node, { policy, value }));
    if (!backtrack) untried.length = 0;
    for (const entry of policy) {
      untried.push({ ...entry, parent: node, score: value * entry.probability ** POLICY_WEIGHT });
    }
  }
  return { path: null, evaluated };
}

/** The nodes that lead to `last`, each marked with the push that goes on from it. */
export function pathTo(last) {
  const path = [];
  for (let node = last; node.parent; node = node.parent) {
    node.parent.push = { box: node.box, direction: node.direction };
    path.unshift(node.parent);
  }
  return path;
}

/** A path's pushes and the walks between them, in LURD notation. */
export function movesAlong(path) {
  const moves = ({ level, push: { box, direction } }) =>
    walks(level).get(box - offset(level, direction)) + direction.toUpperCase();
  return path.map(moves).join("");
}
