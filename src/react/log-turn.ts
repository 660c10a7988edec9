import { clip } from '../core/json.js';
import type { Verdict } from './decide.js';
import type { Desk } from './desk.js';
import type { Reading } from './read-reply.js';

/** Logs the turn as a decision. Its observation is what the model had just seen. */
export async function logTurn(desk: Desk, reading: Reading, { next, feedback }: Verdict): Promise<void> {
  const { task, request, answering } = desk;
  const calls = reading.message.toolCalls ?? [];
  const seen = answering.heard.map(({ note, result }) => [note, result?.summary].filter(Boolean).join(' '));
  const reason = next.kind === 'failed' ? next.reason.message : feedback;
  // Masked before it is cut, since half of a secret would not be recognised.
  const texts = await task.redactor.mask({
    thought: reading.thought ?? '',
    action: reading.kind === 'calls' ? calls.map(({ name }) => name).join(', ') : reading.kind,
    input: reading.kind === 'calls' ? calls.map((call) => call.arguments).join('\n') : reading.message.content,
    observation: [...seen, ...answering.deviations].join('\n'),
    reason: reason ?? '',
  });
  const data = Object.entries(texts).flatMap(([key, text]) => (text ? [[key, clip(text, 1_000)]] : []));
  const did = { calls: `Calls ${clip(texts.action, 200)}`, answer: 'Answers', unreadable: 'Gave an unusable reply' };
  await task.log({
    key: request.position,
    stepId: request.step.id,
    type: 'decision',
    message: did[reading.kind],
    data: { role: 'executor', round: request.round, ...Object.fromEntries(data) },
  });
}
