// The model of every scenario. It keeps no state, so a request that is repeated after a crash gets the same reply.
import { argsOf } from './steps.mjs';
import { untrustedMark } from './tools.mjs';

const reasoning = { reason: 'The script has no remedy.', confidence: 1 };

/** By the name of the schema that is asked for. */
const structured = {
  reflection: { ...reasoning, impact: 'None.', fix: 'None.', action: 'replan', tool: '', args: '', question: '' },
  plan: { ...reasoning, giveUp: true, goals: [], steps: [] },
};

const closings = { empty: { text: '' }, refused: { status: 400, body: { error: { message: 'No.' } } } };

export async function replyTo(run, { body, text, schemaName, toolNames }) {
  run.record.heard.push(...(text.match(/Message \d+\./g) ?? []).map((words) => ({ words, at: Date.now() })));
  if (schemaName) return { json: structured[schemaName] ?? {} };
  const [, id, item = ''] = /Follow script (s\d+)(-\d+)? now/.exec(text) ?? [];
  if (!id) return 'Done.';
  await run.reach('model', id);
  const { turns, closing } = run.step(id);
  const made = body.messages
    .flatMap(({ tool_calls = [] }) => tool_calls)
    .map((call) => JSON.parse(call.function.arguments).key);
  const calls = turns
    .slice(turns.findLastIndex((turn) => turn.some(({ key }) => made.includes(key + item))) + 1)
    .map((turn) => turn.filter(({ tool }) => toolNames.includes(tool)))
    .find((turn) => turn.length > 0);
  if (!calls) {
    run.record.modelFailed ||= closing !== undefined;
    return closings[closing] ?? 'Done.';
  }
  if (text.includes(untrustedMark)) run.record.chosenAfterUntrusted.push(...calls.map(({ key }) => key + item));
  return { toolCalls: calls.map(({ key, tool }) => ({ name: tool, args: argsOf(key + item) })) };
}
