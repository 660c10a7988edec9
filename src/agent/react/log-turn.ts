import type { JsonObject } from '../../core/json.js';
import { type DecisionInput, logDecision } from '../../runtime/log-decision.js';
import type { TurnOutcome } from './decide-next.js';
import type { ParsedReply } from './read-reply.js';
import { shortfallsOf } from './shortfalls.js';
import type { TurnContext } from './turn-context.js';

/** Logs the turn as a decision. Its observation is what the model had just seen. */
export function logTurn(
  turn: TurnContext,
  parsed: ParsedReply,
  { next, feedback }: TurnOutcome,
  gaps: string[],
): Promise<void> {
  const { task, request, input } = turn;
  const { position, step, item, round } = request;
  const seen = input.heard.map(({ note, result }) => [note, result?.summary].filter(Boolean).join(' '));
  const place = { position, stepId: step.id, item };
  return logDecision(task, place, {
    role: 'executor',
    by: 'model',
    round,
    thought: parsed.thought ?? '',
    ...actionOf(parsed),
    unmet: parsed.kind === 'answer' ? shortfallsOf(turn.state, gaps, parsed.unmet) : undefined,
    observation: [...seen, ...input.deviations].join('\n'),
    reason: next.kind === 'failed' ? next.reason.message : feedback,
  });
}

function actionOf(parsed: ParsedReply): Pick<DecisionInput, 'action' | 'input' | 'headline'> {
  if (parsed.kind === 'answer') return { action: 'answer', input: { answer: parsed.text } };
  if (parsed.kind === 'unreadable') return { action: 'unusable_reply', input: { reply: parsed.message.content } };
  const calls = parsed.calls.map((call): JsonObject => ({ tool: call.tool, args: 'args' in call ? call.args : null }));
  return { action: 'call', input: { calls }, headline: `call ${calls.map(({ tool }) => tool).join(', ')}` };
}
