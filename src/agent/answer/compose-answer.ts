import { hasCode, YnuoError } from '../../core/errors.js';
import type { Shortfall } from '../../core/events.js';
import { asText, type Json, toJson } from '../../core/json.js';
import type { Schema } from '../../platform/schemas/schema.js';
import { askModel } from '../../runtime/ask-model.js';
import { askStructured } from '../../runtime/ask-structured.js';
import { type FittedRequest, withFittedPrompt } from '../../runtime/fit-prompt.js';
import { logDecision } from '../../runtime/log-decision.js';
import { progressSummary } from '../../runtime/step-progress.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { type AnswerRequest, answerPrompt } from './answer-prompt.js';
import { AnswerStream } from './answer-stream.js';
import { readMarks } from './unmet-mark.js';

interface Written {
  answer: unknown;
  unmet: Shortfall[];
}

/** Has the executor model write the task's output. `planOutput` is absent if the plan's output does not resolve. */
export async function composeAnswer(
  task: TaskContext,
  input: AnswerRequest,
  planOutput: Json | undefined,
): Promise<unknown> {
  const { output: schema } = task.agent.definition;
  const gaps = new Set<string>();
  const { prompt, notes } = await answerPrompt(task, input, planOutput, (gap) => gaps.add(gap));
  const { path } = task.record;
  const isStreamed = path === '' && !schema;
  const stream = isStreamed ? new AnswerStream(task, input.redo !== undefined) : undefined;
  const reply = await withFittedPrompt(
    task,
    { role: 'executor', prompt, replyTokens: Number.POSITIVE_INFINITY },
    (request) => (schema ? writeStructured(task, input, request, schema) : writeText(task, input, request, stream)),
  ).catch((error) => {
    if (schema || !notes?.refused || !hasCode(error, 'model_refused')) throw error;
    return readMarks(notes.text);
  });
  const { answer } = reply;
  stream?.finish(asText(answer));
  const unmet = [...[...gaps].map((why) => ({ why })), ...reply.unmet];
  const [action, reason] = input.redo
    ? ['rewrite_answer', 'An observer found faults in the answer.']
    : ['write_answer', "The plan's output was not yet the answer."];
  const observation = input.redo?.findings.join('\n') ?? planOutput ?? progressSummary(input);
  const written = { action, input: { answer: answer as Json }, thought: '', observation, reason, unmet };
  await logDecision(task, input, { role: 'finalizer', by: 'model', ...written });
  return answer;
}

async function writeText(
  task: TaskContext,
  { position }: AnswerRequest,
  request: FittedRequest,
  stream?: AnswerStream,
): Promise<Written> {
  const reply = await askModel(task, { role: 'executor', position, purpose: 'answer' }, request, { stream });
  const { answer, unmet } = readMarks(reply.text);
  if (answer.trim() === '')
    throw new YnuoError('unusable_reply', 'The model wrote an empty answer. Try another model.');
  if (reply.finishReason !== 'length') return { answer, unmet };
  const message = 'The answer was cut off at the length limit. Ask for less, or use a model with a larger window.';
  await task.log({ key: `${position}:cut`, type: 'warning', message });
  return { answer: `${answer}…`, unmet: [...unmet, { why: message }] };
}

async function writeStructured(
  task: TaskContext,
  { position }: AnswerRequest,
  request: FittedRequest,
  schema: Schema,
): Promise<Written> {
  try {
    const caller = { role: 'executor', position, purpose: 'answer' } as const;
    const asked = { ...request, name: 'answer', schema, repairs: 2, isAboutRealValues: true };
    return { answer: toJson(await askStructured(task, caller, asked)), unmet: [] };
  } catch (error) {
    if (!hasCode(error, 'unusable_reply')) throw error;
    const message = `The model's answer does not fit the agent's output schema. ${error.message}`;
    throw new YnuoError('invalid_output', message, { cause: error });
  }
}
