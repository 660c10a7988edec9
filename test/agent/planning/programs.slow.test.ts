import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { verdictOf } from '../../../bench/programs/compare.mjs';
import { generateProgram } from '../../../bench/programs/generate.mjs';
import { runOnNode } from '../../../bench/programs/node.mjs';
import { defineTools, inputs, newWorld } from '../../../bench/programs/world.mjs';
import { mapFewAtOnce } from '../../support/few-at-once.js';
import { modelByRole, serve } from '../../support/harness.js';

test('100 generated programs make the writes through Temporal that they make on Node', {
  timeout: 300_000,
}, async () => {
  const worlds = new Map(Array.from({ length: 100 }, (_, at) => [`real:${at}`, newWorld(`real:${at}`)]));
  const model = await modelByRole({
    plan: ({ text }) => ({
      code: text.includes('You revise') ? ["$giveUp('No.')"] : [generateProgram(/real:\d+/.exec(text)[0])],
    }),
    text: 'Done.',
  });
  const tools = defineTools(({ context }) => worlds.get(context.seed));
  const { ynuo } = await serve(defineAgent({ name: 'a', tools, model: model.config, limits: { reflectEvery: 1_000 } }));
  const verdicts = await mapFewAtOnce(worlds, async ([seed, { writes }]) => {
    const { reason } = await (
      await ynuo.start({ agent: 'a', goal: seed, mode: 'plan', inputs, context: { seed } })
    ).result();
    const refused = reason?.code === 'invalid_plan' && writes.length === 0;
    const node = refused ? undefined : await runOnNode(generateProgram(seed), newWorld(seed));
    return [seed, verdictOf(node, { writes, refused, error: reason?.message })];
  });
  expect(verdicts.filter(([, verdict]) => verdict === 'differs')).toEqual([]);
  expect(verdicts.filter(([, verdict]) => verdict === 'agrees').length).toBeGreaterThan(55);
});
