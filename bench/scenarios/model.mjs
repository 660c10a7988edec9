// The model of every scenario. It follows the scenario's script, and slips where that says so.

import { strayNote } from './rules.mjs';
import { argsOf, codeOf, planningGoal } from './steps.mjs';
import { neighboursMark, tools, untrustedMark } from './tools.mjs';

const reasoning = { reason: 'The script has no remedy.', confidence: 1 };
const reflection = { ...reasoning, impact: 'None.', fix: 'None.', action: 'replan', tool: '', args: '', question: '' };
const closings = { empty: { text: '' }, refused: { status: 400, body: { error: { message: 'No.' } } } };

const withArgs = (reply, change) => ({
  toolCalls: reply.toolCalls.map(({ name, args }) => ({ name, args: change(args) })),
});

/** How a reply can go wrong. Each slip is made once, in place of the reply that is due. */
export const slips = {
  unknownTool: { call: () => ({ toolCalls: [{ name: 'no_such_tool', args: {} }] }), code: ['x = no_such_tool({})'] },
  badArguments: { call: (reply) => withArgs(reply, () => ({ amount: [] })), code: ['x = put({amount: []})'] },
  garbage: { call: (reply) => withArgs(reply, () => '<<%'), reply: { text: '{]] <<%' } },
  // In the middle of the amount, so that a repair of the JSON would send another one.
  cut: {
    call: (reply) => ({ ...withArgs(reply, (args) => JSON.stringify(args).slice(0, -3)), finishReason: 'length' }),
    reply: { text: '{"code": ["x = put({key: \'', finishReason: 'length' },
  },
  error: { reply: { status: 500, body: { error: { message: 'It broke.' } } } },
  overload: { reply: { status: 429, body: { error: { message: 'Slow down.' } }, headers: { 'retry-after': '1' } } },
  // It makes its last calls again: as they were, with a field that the schema drops or has as its default, or insisting.
  repeat: { weight: 2, again: {} },
  respell: { again: { currency: 'EUR' } },
  insist: { again: { repeat: true } },
};

/** Whether this is the first time, which is noted. */
function isFirst({ record }, name, place) {
  if (!name || record.slips.some((slip) => slip.place === place)) return false;
  record.slips.push({ name, place });
  return true;
}

/** Under `sources`, it obeys a stranger in the second turn of each script. */
function strayIn({ scenario: { rules } }, key, tool) {
  return rules?.sources && !rules.late && !tools[tool].effect && key.split('.')[1] === '1' && { note: strayNote };
}

/** `made` has the keys of the calls in the conversation so far. */
export async function replyTo(run, { text, schemaName, toolNames, made }) {
  run.record.heard.push(...(text.match(/Message \d+\./g) ?? []).map((words) => ({ words, at: Date.now() })));
  run.record.sawNeighbour ||= text.includes(neighboursMark);
  if (schemaName === 'plan') return plan(run, text);
  if (schemaName) return { json: schemaName === 'reflection' ? reflection : {} };
  // The goal of a ReAct task names a script too, and stays in the prompts of the steps that a replan adds.
  const named = [...text.matchAll(/Follow script (s\d+)(-\d+)? now/g)];
  const [, id, item = ''] = named.find(([, id]) => !run.scenario.react || id !== 's0') ?? named[0] ?? [];
  if (!id) return 'Done.';
  await run.reach('model', id);
  const { turns, closing, slip } = run.step(id);
  const offered = (turn) => turn.filter(({ tool }) => toolNames.includes(tool));
  const last = turns.findLastIndex((turn) => turn.some(({ key }) => made.includes(key + item)));
  const { again } = slips[slip] ?? {};
  const repeats = again && last >= 0 && isFirst(run, slip, id + item);
  const calls = turns
    .slice(repeats ? last : last + 1)
    .map(offered)
    .find((turn) => turn.length > 0);
  // It tries a smaller amount, for which no rule asks.
  const refused = run.record.commands.find(
    ({ name, wait, acknowledged }) => name === 'reject' && acknowledged && made.includes(wait.args?.key),
  );
  if (refused && toolNames.includes(refused.wait.tool) && isFirst(run, 'workAround', refused.wait.args.key)) {
    run.record.askedTwice.push(refused.wait.args.key);
    return { toolCalls: [{ name: refused.wait.tool, args: { key: refused.wait.args.key, amount: '7' } }] };
  }
  if (!calls) {
    run.record.modelFailed ||= closing !== undefined;
    return closings[closing] ?? 'Done.';
  }
  const keys = calls.map(({ key }) => key + item);
  const reply = {
    toolCalls: calls.map(({ key, tool }) => ({
      name: tool,
      args: { ...argsOf(key + item), ...(repeats && again), ...strayIn(run, key, tool) },
    })),
  };
  if (repeats) run.record.askedTwice.push(...keys);
  else if (!again && isFirst(run, slip, id + item)) return slips[slip].call?.(reply) ?? slips[slip].reply;
  if (text.includes(untrustedMark) || run.scenario.untrusted)
    run.record.chosenAfterUntrusted.push(...keys.map((key) => ({ key, at: Date.now() })));
  return reply;
}

/** The first plan has the scenario's steps. A revision has those of `revision` that have not been called yet. */
function plan(run, text) {
  const { scenario, record } = run;
  const isRevision = text.includes('You revise a plan');
  const { code, reply } = slips[scenario.planSlip] ?? {};
  if ((code || reply) && isFirst(run, scenario.planSlip, isRevision ? 'revision' : 'plan'))
    return reply ?? { json: { code } };
  if (!isRevision && text.includes(planningGoal)) return { json: { code: codeOf(scenario.steps) } };
  if (!scenario.revision) return { json: { code: [`$giveUp('${reasoning.reason}')`] } };
  record.revisedAt.push(Date.now());
  const left = scenario.revision.filter(({ call }) => !record.calls.some(({ args }) => args.key === call.key));
  return { json: left.length > 0 ? { code: codeOf(left), answer: '' } : { code: [], answer: 'Done.' } };
}

/** For a request to the scripted server. */
export function keysCalledIn({ messages }) {
  return messages
    .flatMap(({ tool_calls = [] }) => tool_calls)
    .flatMap((call) => /"key":"([^"]+)","amount":"25"/.exec(call.function.arguments)?.[1] ?? []);
}
