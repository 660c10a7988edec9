// From a goal to its answer, through 12 tool calls of 200 ms that each need the result of the one before.
import { codeMode } from '../support/contenders.mjs';
import { alternate, atLeast, atMost, units } from '../support/figures.mjs';

function tokenRows(medians, bound) {
  const { ynuo, [codeMode]: withCode } = medians('planTokens');
  return [
    { figure: 'Output tokens', values: medians('outputTokens'), unit: units.count },
    {
      figure: 'Output tokens of the plan',
      values: { ynuo, [codeMode]: withCode },
      unit: units.count,
      target: bound && atMost(bound, ynuo),
    },
  ];
}

function job(title, shape, { speedUp, modelCalls, planTokens, repeats = 3 }) {
  return {
    title,
    contenders: ['ynuo', 'langgraph', codeMode, 'openai-agents', 'dbos'],
    repeats,
    async measure(rig, setting) {
      const contenders = await rig.warm(setting.names);
      const sized = { toolMs: 200, ...shape, ...(setting.tiny && { length: 2 }) };
      const medians = await alternate(setting, (name) => contenders[name].run(sized));
      const { ynuo, [codeMode]: withCode, ...loops } = medians('ms');
      const ratio = Math.min(...Object.values(loops)) / ynuo;
      const calls = medians('modelCalls');
      return [
        {
          figure: 'Time',
          values: { ynuo, ...loops },
          unit: units.seconds,
          ratio: [ratio, 'times as fast as the fastest peer that loops over calls'],
          target: atLeast(speedUp, ratio),
        },
        {
          figure: 'Time, against code mode',
          values: { ynuo, [codeMode]: withCode },
          unit: units.seconds,
          ratio: [withCode / ynuo, 'times as fast as code mode'],
        },
        {
          figure: 'Model calls',
          values: calls,
          unit: units.count,
          target: modelCalls && atMost(modelCalls, calls.ynuo),
        },
        ...(shape.tokenMs ? tokenRows(medians, planTokens) : []),
      ];
    },
  };
}

export const oneChain = { length: 12, modelMs: 300 };
export const fourChains = { chains: 4, length: 3, modelMs: 300 };
const byToken = { tokenMs: 10 };

export const dependentCalls = {
  chain: job('12 dependent calls, model at 300 ms', oneChain, { speedUp: 1.8, modelCalls: 3 }),
  // Nearly all of its time is the model's fixed delay, so a repeat adds little.
  'chain-slow': job('12 dependent calls, model at 2 s', { ...oneChain, modelMs: 2_000 }, { speedUp: 4, repeats: 1 }),
  'chain-tokens': job(
    '12 dependent calls, model at 300 ms and 10 ms a token',
    { ...oneChain, ...byToken },
    { speedUp: 2, planTokens: 250 },
  ),
  'four-chains': job('4 chains of 3 calls, model at 300 ms', fourChains, { speedUp: 1 }),
  'four-chains-tokens': job(
    '4 chains of 3 calls, model at 300 ms and 10 ms a token',
    { ...fourChains, ...byToken },
    { speedUp: 1.2 },
  ),
};
