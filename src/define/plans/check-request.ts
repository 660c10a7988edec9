import { z } from 'zod';
import { attachmentRefsForms, isAttachmentRefs } from '../../core/attachments.js';
import { isObject, withoutNulls } from '../../core/json.js';
import { type Labels, labelProblems } from '../../core/labels.js';
import { ceilings } from '../../core/limits.js';
import { quote } from '../../core/suggest.js';
import type { TaskRequest } from '../../core/task.js';
import { isTraceContext, maxTracestateChars } from '../../core/trace-context.js';
import * as is from '../../platform/options.js';
import { finderFor } from '../../platform/redaction/find-sensitive.js';
import { KnownValues } from '../../platform/redaction/known-values.js';
import type { RedactionOptions } from '../../platform/redaction/options.js';
import { limitsSchema, sizeProblem } from './limits.js';

/** Other fields are allowed, so that the result of `messages` can be passed as it is. */
const message = z.object({ role: z.enum(['user', 'assistant']), text: is.text });

export const labelsSchema = is.object.superRefine((labels, context) => {
  for (const problem of labelProblems(labels)) is.report(context, problem);
});

export const requestFields: is.Shape<keyof TaskRequest> = {
  agent: is.filledText,
  goal: is.text,
  plan: is.object,
  template: is.filledText,
  inputs: is.object,
  mode: is.mode,
  principal: is.options({ id: is.filledText, permissions: is.texts }, 'id'),
  context: is.object,
  session: is.filledText,
  messages: z.array(message).describe('a list such as [{ role: "user", text: "…" }]'),
  attachments: z.custom(isAttachmentRefs).describe(attachmentRefsForms),
  untrusted: is.flag,
  fromUser: is.flag,
  priority: is.priority,
  limits: limitsSchema,
  interactive: is.flag,
  approvePlan: is.flag,
  labels: labelsSchema,
  dryRun: is.flag.or(is.options({ batch: is.filledText }, 'batch')).describe('true, false or { batch: "a name" }'),
  rerun: is.options({ of: is.filledText, from: is.filledText, confirm: is.flag }, 'of', 'from'),
  trace: z
    .custom(isTraceContext)
    .describe(
      `{ traceparent: "00-TRACE_ID-SPAN_ID-FLAGS" } as in W3C Trace Context, with an optional tracestate of at most ${maxTracestateChars} characters`,
    ),
};

const requestSchema = is.options(requestFields).describe('an object such as { "goal": "…" }');

/** The request without its null fields. Its plan is left to `checkPlan`, which needs the agent. */
export function checkRequest(candidate: unknown): TaskRequest {
  if (!isObject(candidate)) refuseAny(is.problemsOf(requestSchema, candidate));
  const request = withoutNulls(candidate as Record<string, unknown>);
  for (const key of ['principal', 'limits', 'rerun']) {
    if (isObject(request[key])) request[key] = withoutNulls(request[key]);
  }
  const problems = is.problemsOf(requestSchema, request);
  const { goal, plan, template, rerun } = request;
  if (typeof goal === 'string' && goal.length > ceilings.goalChars) {
    problems.push(
      `has a goal of ${goal.length} characters, and the limit is ${ceilings.goalChars}. Put long material in "inputs".`,
    );
  }
  const hasGoal = typeof goal === 'string' ? goal.trim() !== '' : goal !== undefined;
  if (!hasGoal && (plan ?? template ?? rerun) === undefined) {
    problems.push('has nothing to do. Give it a "goal", a "plan" or a "template".');
  }
  if (plan !== undefined && template !== undefined) problems.push('has both a "plan" and a "template". Give one.');
  const size = sizeProblem(request);
  if (size) problems.push(size);

  refuseAny(problems);
  refuseSecretLabels((request as TaskRequest).labels);
  return request;
}

/** Labels are stored and shown as they are, so none may hold what the log would mask. */
export function refuseSecretLabels(labels: Labels = {}, redact: RedactionOptions = {}): void {
  for (const [field, value] of Object.entries(labels)) {
    if (finderFor(redact)(value, { field }, new KnownValues([])).length === 0) continue;
    const remedy = 'Labels are never masked, so use an ID of your own in its place.';
    refuseAny([`has a secret or a value that must be masked in the label ${quote(field)}. ${remedy}`]);
  }
}

function refuseAny(problems: string[]): void {
  is.refuseAny('invalid_request', 'The request', problems);
}
