import type { JsonObject } from '../../core/json.js';
import { type Decided, logDecision } from '../../runtime/log-decision.js';
import type { Verdict } from './decide.js';
import type { Reading } from './read-reply.js';
import type { Desk } from './turn-context.js';

/** Logs the turn as a decision. Its observation is what the model had just seen. */
export function logTurn(desk: Desk, reading: Reading, { next, feedback }: Verdict): Promise<void> {
  const { task, request, answering } = desk;
  const { position, step, item, round } = request;
  const seen = answering.heard.map(({ note, result }) => [note, result?.summary].filter(Boolean).join(' '));
  return logDecision(
    task,
    { position, stepId: step.id, item },
    {
      role: 'executor',
      by: 'model',
      round,
      thought: reading.thought ?? '',
      ...actionOf(reading),
      observation: [...seen, ...answering.deviations].join('\n'),
      reason: next.kind === 'failed' ? next.reason.message : feedback,
    },
  );
}

function actionOf(reading: Reading): Pick<Decided, 'action' | 'input' | 'headline'> {
  if (reading.kind === 'answer') return { action: 'answer', input: { answer: reading.text } };
  if (reading.kind === 'unreadable') return { action: 'unusable_reply', input: { reply: reading.message.content } };
  const calls = reading.calls.map((call): JsonObject => ({ tool: call.tool, args: 'args' in call ? call.args : null }));
  return { action: 'call', input: { calls }, headline: `call ${calls.map(({ tool }) => tool).join(', ')}` };
}
