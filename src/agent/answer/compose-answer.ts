import type { ModelActivities } from '../../core/contracts/model-activities.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { asText, type Json, toJson } from '../../core/json.js';
import { stepsReferencedBy } from '../../core/references.js';
import type { Schema } from '../../platform/schemas/schema.js';
import { askModel, askStructured } from '../../runtime/ask-model.js';
import { type FittedRequest, withFittedPrompt } from '../../runtime/fit-prompt.js';
import { languageRule } from '../../runtime/language.js';
import { logDecision } from '../../runtime/log-decision.js';
import { finishedSection, requestSections, stepPurpose } from '../../runtime/prompt-sections.js';
import type { Section } from '../../runtime/render-prompt.js';
import { hasResult, progressSummary } from '../../runtime/step-progress.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { evidenceSection, evidenceUnder } from '../observer/evidence.js';
import { finalizerPrompt } from './finalizer-prompt.js';

type AnswerRequest = Parameters<ModelActivities['writeAnswer']>[0];

/** Has the executor model write the task's output. `planOutput` is absent if the plan's output does not resolve. */
export async function composeAnswer(
  task: TaskContext,
  input: AnswerRequest,
  planOutput: Json | undefined,
): Promise<unknown> {
  const { output: schema } = task.agent.definition;
  const language = languageRule(task.record.goal);
  const prompt = {
    system: finalizerPrompt({ structured: schema !== undefined, redo: input.redo !== undefined, language }),
    sections: await sectionsFor(task, input, planOutput),
  };
  const answer = await withFittedPrompt(
    task,
    { role: 'executor', prompt, replyTokens: Number.POSITIVE_INFINITY },
    (request) => (schema ? writeStructured(task, input, request, schema) : writeText(task, input, request)),
  );
  const [action, reason] = input.redo
    ? ['rewrite_answer', 'An observer found faults in the answer.']
    : ['write_answer', "The plan's output was not yet the answer."];
  const observation = input.redo?.findings.join('\n') ?? planOutput ?? progressSummary(input);
  const written = { action, input: { answer: answer as Json }, thought: '', observation, reason };
  await logDecision(task, input, { role: 'finalizer', by: 'model', ...written });
  return answer;
}

async function writeText(
  task: TaskContext,
  { position, redo }: AnswerRequest,
  request: FittedRequest,
): Promise<string> {
  const { taskId, path } = task.record;
  const onAnswerText = path === '' ? task.runtime.onAnswerText : undefined;
  const stream = onAnswerText && {
    onText: (text: string): void => onAnswerText({ taskId, text }),
    onRestart: (): void => onAnswerText({ taskId, text: '', restart: true }),
  };
  if (redo) stream?.onRestart();
  const reply = await askModel(task, { role: 'executor', position, purpose: 'answer' }, { ...request, ...stream });
  if (reply.finishReason === 'length') {
    const message = 'The answer was cut off at the length limit. Ask for less, or use a model with a larger window.';
    await task.log({ key: `${position}:cut`, type: 'warning', message });
  }
  if (reply.text.trim() === '')
    throw new YnuoError('unusable_reply', 'The model wrote an empty answer. Try another model.');
  return reply.finishReason === 'length' ? `${reply.text}…` : reply.text;
}

async function writeStructured(
  task: TaskContext,
  { position }: AnswerRequest,
  request: FittedRequest,
  schema: Schema,
): Promise<unknown> {
  try {
    const caller = { role: 'executor', position, purpose: 'answer' } as const;
    return toJson(await askStructured(task, caller, { ...request, name: 'answer', schema, repairs: 2 }));
  } catch (error) {
    if (!hasCode(error, 'unusable_reply')) throw error;
    const message = `The model's answer does not fit the agent's output schema. ${error.message}`;
    throw new YnuoError('invalid_output', message, { cause: error });
  }
}

async function sectionsFor(task: TaskContext, input: AnswerRequest, planOutput: Json | undefined): Promise<Section[]> {
  const { steps, output, redo, background } = input;
  const failed = steps
    .filter(({ status, error }) => error || status === 'failed' || status === 'unknown')
    .map(({ step, status, error }) => ({ step: step.id, aim: stepPurpose(step), status, error: error?.message }));
  const isNamed = output !== undefined && planOutput !== undefined;
  const shown = new Set(
    isNamed ? stepsReferencedBy(output) : output === undefined ? [steps.findLast(hasResult)?.step.id] : [],
  );
  const others = { ...input, steps: steps.filter(({ step, status }) => status === 'completed' && !shown.has(step.id)) };
  const earlier = redo && (await task.load(redo.answer));
  return [
    { title: "The agent's instructions", value: task.agent.definition.instructions },
    // Where the plan names its output, the other steps only show what was done.
    { ...(await finishedSection(task, others, isNamed ? 200 : 8_000)), ...(isNamed && { maxTokens: 2_000 }) },
    { title: 'Result of the plan', value: redo && planOutput === earlier ? undefined : planOutput, data: true },
    ...(redo ? [evidenceSection(await evidenceUnder(task, task.record.path), asText([redo.findings, earlier]))] : []),
    { title: 'Steps that failed', value: failed.length > 0 ? failed : undefined, data: true, maxTokens: 1_000 },
    { title: 'Refused answer', value: earlier, data: true },
    { title: 'Findings', value: redo?.findings ?? task.record.order?.findings },
    { title: 'Inputs', value: task.record.inputs, maxTokens: 500 },
    { title: 'Goals', value: input.goals?.map(({ text }) => text) },
    ...requestSections(task, background),
  ];
}
