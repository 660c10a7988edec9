import { attachmentRefs } from '../../core/attachments.js';
import { YnuoError } from '../../core/errors.js';
import * as is from '../../core/fields.js';
import { isObject } from '../../core/json.js';
import { type Labels, labelProblems } from '../../core/labels.js';
import { ceilings } from '../../core/limits.js';
import { quote } from '../../core/suggest.js';
import type { TaskRequest } from '../../core/task.js';
import { traceContext } from '../../core/trace-context.js';
import { finderFor } from '../../platform/redaction/find-sensitive.js';
import { KnownValues } from '../../platform/redaction/known-values.js';
import type { RedactionOptions } from '../../platform/redaction/options.js';
import { limitProblems } from './check-limits.js';
import { sizeProblem } from './check-size.js';

/** Other fields are allowed, so that the result of `messages` can be passed as it is. */
const message = is.rule(
  'a message',
  (value) => isObject(value) && is.oneOf('user', 'assistant').test(value.role) && is.text.test(value.text),
);

const dryRun = is.rule(
  'true, false or { batch: "a name" }',
  (value) =>
    is.flag.test(value) || (isObject(value) && Object.keys(value).length === 1 && is.filledText.test(value.batch)),
);

export const requestFields: Record<keyof TaskRequest, is.Rule> = {
  agent: is.filledText,
  goal: is.text,
  plan: is.object,
  template: is.filledText,
  inputs: is.object,
  mode: is.mode,
  principal: is.object,
  context: is.object,
  session: is.filledText,
  messages: is.listOf(message, 'a list such as [{ role: "user", text: "…" }], whose roles are "user" or "assistant"'),
  attachments: attachmentRefs,
  untrusted: is.flag,
  fromUser: is.flag,
  priority: is.priority,
  limits: is.object,
  interactive: is.flag,
  approvePlan: is.flag,
  labels: is.object,
  dryRun,
  rerun: is.object,
  trace: traceContext,
};

const principalFields: is.Fields = { id: is.required(is.filledText), permissions: is.texts };
const rerunFields: is.Fields = { of: is.required(is.filledText), from: is.required(is.filledText), confirm: is.flag };

/** The request without its null fields. Its plan is left to `checkPlan`, which needs the agent. */
export function checkRequest(candidate: unknown): TaskRequest {
  if (!isObject(candidate)) {
    throw refusal([`must be an object such as { "goal": "…" }, not ${is.describeValue(candidate)}.`]);
  }
  const request = is.withoutNulls(candidate);
  const problems = is.fieldProblems(request, requestFields);
  for (const key of ['principal', 'limits', 'rerun']) {
    if (isObject(request[key])) request[key] = is.withoutNulls(request[key]);
  }
  const { goal, plan, template, principal, limits, rerun } = request;
  if (isObject(principal)) problems.push(...is.fieldProblems(principal, principalFields, 'principal.'));
  problems.push(...labelProblems(request.labels));
  if (isObject(limits)) problems.push(...limitProblems(limits));
  if (isObject(rerun)) problems.push(...is.fieldProblems(rerun, rerunFields, 'rerun.'));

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

  if (problems.length > 0) throw refusal(problems);
  refuseSecretLabels((request as TaskRequest).labels);
  return request;
}

/** Labels are stored and shown as they are, so none may hold what the log would mask. */
export function refuseSecretLabels(labels: Labels = {}, redact: RedactionOptions = {}): void {
  for (const [field, value] of Object.entries(labels)) {
    if (finderFor(redact)(value, { field }, new KnownValues([])).length === 0) continue;
    const remedy = 'Labels are never masked, so use an ID of your own in its place.';
    throw refusal([`has a secret or a value that must be masked in the label ${quote(field)}. ${remedy}`]);
  }
}

function refusal(problems: string[]): YnuoError {
  return new YnuoError('invalid_request', problems.map((problem) => `The request ${problem}`).join('\n'));
}
