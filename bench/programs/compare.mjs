import { isDeepStrictEqual } from 'node:util';
import { generateProgram } from './generate.mjs';
import { runOnYnuo } from './machine.mjs';
import { runOnNode } from './node.mjs';
import { newWorld } from './world.mjs';

/** How the writes of Node and of Ynuo compare. Only `differs` is a fault. */
export function verdictOf(node, ynuo) {
  if (ynuo.refused) return 'refused';
  if (ynuo.isStuck || (node.isEndless && !ynuo.error)) return 'differs';
  if (isDeepStrictEqual(ynuo.writes, node.writes) && (!ynuo.error || node.error))
    return node.error ? 'agrees, and Node throws' : 'agrees';
  // Ynuo keeps all digits of a figure on its way, and the rewritten operators can't.
  if (node.isInexact) return 'not compared, since a figure has over 15 digits';
  const isStart = ynuo.error && isDeepStrictEqual(ynuo.writes, node.writes.slice(0, ynuo.writes.length));
  if (isStart && node.error) return 'stops earlier, where Node throws';
  return isStart && node.isDoubtful ? 'stops at NaN, "undefined" in a text, or two objects that are alike' : 'differs';
}

export async function compareProgram(seed, source = generateProgram(seed)) {
  const ynuo = await runOnYnuo(source, newWorld(seed), seed);
  // A refused program may never end.
  const node = ynuo.refused ? undefined : await runOnNode(source, newWorld(seed));
  return { source, node, ynuo, verdict: verdictOf(node, ynuo) };
}
