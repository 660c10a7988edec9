import { asyncLocalStorage } from '@temporalio/activity';
import { resultKey, type Value } from '../../core/contracts/common.js';
import type { ModelActivities, Progress } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import type { Shortfall } from '../../core/events.js';
import { asSentence, asText, type Json, toJson } from '../../core/json.js';
import { soleReference, stepsReferencedBy } from '../../core/plans/references.js';
import { tryResolve } from '../../platform/expressions/resolve.js';
import { parseFencedJson } from '../../platform/model/read-json.js';
import type { Schema } from '../../platform/schemas/schema.js';
import { logDecision } from '../../runtime/log-decision.js';
import { askModel, modelFor } from '../../runtime/models/ask-model.js';
import { askStructured } from '../../runtime/models/ask-structured.js';
import { validateMasked } from '../../runtime/parse-masked.js';
import { type FittedRequest, withFittedPrompt } from '../../runtime/prompts/fit-prompt.js';
import { RetryLater } from '../../runtime/retries.js';
import { hasResult, progressSummary } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { type AnswerRequest, answerPrompt } from './answer-prompt.js';
import { AnswerStream } from './answer-stream.js';
import { readMarks } from './unmet-mark.js';
import { isBelied, isWordedAnswer } from './worded-answer.js';

export async function writeAnswer(
  task: TaskContext,
  request: Parameters<ModelActivities['writeAnswer']>[0],
): Promise<Value> {
  const input = await withoutMarks(task, request);
  const hasModel = modelFor(task, 'executor') !== undefined;
  const needsAnswer = input.needsAnswer || (await isBelied(task, input));
  const isTakenAsIs = !input.redo && !(needsAnswer && hasModel) && !task.agent.definition.output;
  const stored = isTakenAsIs && (await storedPlanOutput(task, input));
  if (stored) return stored;
  const planOutput = await resolvePlanOutput(task, input);
  if ('problem' in planOutput) {
    // A bad reference in a model's plan must not waste the finished work. In a caller's plan it is reported.
    const mayRecover = hasModel && (input.needsAnswer || input.background.brief !== undefined);
    if (!mayRecover) throw new YnuoError('bad_reference', planOutput.problem);
    return compose(task, input, undefined);
  }

  const isWorded = isWordedAnswer(input);
  if (!input.redo && !(needsAnswer && hasModel)) {
    const schema = task.agent.definition.output;
    const fitted = schema ? await fitSchema(task, schema, planOutput.value) : planOutput;
    if (isWorded && !schema && task.record.path === '' && typeof planOutput.value === 'string') {
      task.answerText.write(await task.redactor.mask(planOutput.value));
    }
    if ('value' in fitted) return task.save(schema ? toJson(fitted.value) : fitted.value);
    if (!hasModel) {
      const message = `The plan's output does not fit the agent's output schema: ${asSentence(fitted.problems.join('; '))} Change the plan's "output", or set a model to write the answer.`;
      throw new YnuoError('invalid_output', await task.redactor.mask(message));
    }
  }
  return compose(task, input, planOutput.value);
}

async function compose(...[task, ...rest]: Parameters<typeof composeAnswer>): Promise<Value> {
  if (asyncLocalStorage.getStore()?.info.isLocal)
    throw new RetryLater('A model is to write the answer, in an ordinary activity.');
  return task.save(await composeAnswer(task, ...rest));
}

/** An answer that the planner worded may end by saying what it falls short of, as any model's answer may. */
async function withoutMarks<Request extends Progress & { position: string }>(
  task: TaskContext,
  request: Request,
): Promise<Request> {
  const { output, background } = request;
  if (typeof output !== 'string' || !background.brief) return request;
  const { answer, unmet } = readMarks(output);
  if (unmet.length === 0) return request;
  const reason = "The planner's answer says what was not done.";
  const place = { position: `${request.position}:marks` };
  await logDecision(task, place, {
    role: 'finalizer',
    by: 'rule',
    action: 'write_answer',
    observation: output,
    reason,
    unmet,
  });
  return { ...request, output: answer };
}

/** Where the plan's output is one step's whole result, and that is an artifact, it need not be read. */
async function storedPlanOutput(task: TaskContext, { output, steps, scope }: Progress): Promise<Value | undefined> {
  const reference = soleReference(output);
  const named = reference?.root === 'steps' && reference.path.length === 1 ? reference.path[0] : undefined;
  const stepId = output === undefined ? steps.findLast(hasResult)?.step.id : named;
  const value = stepId === undefined ? undefined : await task.findValue(scope, resultKey(String(stepId)));
  return value && 'ref' in value && (await task.store.artifacts.belongsTo(task.record.root, value.ref))
    ? value
    : undefined;
}

async function resolvePlanOutput(
  task: TaskContext,
  { output, steps, scope }: Progress,
): Promise<ReturnType<typeof tryResolve>> {
  if (output !== undefined) return tryResolve(output, await task.bindings(scope, stepsReferencedBy(output)));
  const last = steps.findLast(hasResult);
  return { value: last ? await task.result(scope, last.step.id) : null };
}

/** The value, or the JSON that it holds as text, where that fits the schema. */
async function fitSchema(
  task: TaskContext,
  schema: Schema,
  value: Json,
): Promise<{ value: unknown } | { problems: string[] }> {
  const checked = await validateMasked(task.redactor, schema, value);
  if (checked.ok || typeof value !== 'string') return checked;
  // Never repaired or picked out of prose: that would drop part of what the step said.
  const held = parseFencedJson(value);
  return held === undefined ? checked : validateMasked(task.redactor, schema, held);
}

interface Written {
  answer: unknown;
  unmet: Shortfall[];
}

/** Has the executor model write the task's output. `planOutput` is absent if the plan's output does not resolve. */
async function composeAnswer(task: TaskContext, input: AnswerRequest, planOutput: Json | undefined): Promise<unknown> {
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
