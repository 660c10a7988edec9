// A task as the Temporal UI shows it under "Current details".
import { clip } from '../../core/json.js';
import { markdownJson, markdownLine } from '../../core/markdown.js';
import type { StepStatus } from '../../core/plans/plan.js';
import type { Wait } from '../../core/task.js';
import type { State, StepRecord } from './state.js';
import { liveStatuses, waitingFor } from './status.js';
import { labelOf } from './step-kinds.js';
import { type Verdict, verdictKindFor } from './work.js';

const stepsShown = 40;
const waitsShown = 3;
/** The server takes 20,000 bytes, and a character may need three. */
const maxChars = 6_500;
/** For the arguments and plans of all requests that are shown. */
const valueChars = 3_600;

const howToSettle: Record<Verdict['kind'], [update: string, fields: object]> = {
  approval: ['`approve` or `reject`', { by: 'your name' }],
  question: ['`answer`', { value: 'your answer' }],
  unknown_outcome: ['`resolve`', { outcome: 'happened, absent or skip' }],
};

export function detailsOf(state: State, taskId = 'TASK'): string {
  const { profile } = state.begun ?? {};
  const waits = waitingFor(state);
  const shown = waits.slice(0, waitsShown);
  const paragraphs = [
    profile?.goal && `**Goal:** ${markdownLine(profile.goal, 300)}`,
    `**State:** ${state.lifecycle}${progressOf(state)}`,
    state.ending?.reason && `**Why it ends:** ${markdownLine(state.ending.reason.message, 500)}`,
    describeRollback(state, taskId),
    ...shown.map((wait) => describeWait(wait, valueChars / shown.length, taskId)),
    waits.length > waitsShown && `The query \`status\` lists ${waits.length - waitsShown} more requests.`,
    state.steps.length > 0 && stepList(state),
  ];
  const text = paragraphs.filter(Boolean).join('\n\n');
  return text.length <= maxChars ? text : text.slice(0, text.lastIndexOf('\n', maxChars));
}

/** Once writes are being undone, a count of completed steps would mislead. */
function progressOf({ steps, rolledBack }: State): string {
  const done = steps.reduce((count, { status }) => count + Number(status === 'completed'), 0);
  return steps.length > 0 && !rolledBack ? `, ${done} of ${steps.length} steps completed` : '';
}

function whereToRead(taskId: string): string {
  return markdownLine(`ynuo show ${taskId}`, 300);
}

function describeRollback({ rolledBack, lifecycle }: State, taskId: string): string | undefined {
  if (!rolledBack) return undefined;
  const { undone, left, leftCount } = rolledBack;
  const heading = lifecycle === 'rolling_back' ? 'Rollback so far' : 'Rollback';
  const lines = left.map(({ stepId, tool, status, message = '' }) => {
    const fate = status === 'unknown' ? 'may be in force' : 'still in force';
    return `- **${fate}** ${markdownLine(stepId, 100)}: ${markdownLine(tool, 64)}. ${markdownLine(message, 200)}`;
  });
  return [
    `**${heading}:** ${undone} ${undone === 1 ? 'write' : 'writes'} undone, ${leftCount} not undone.\n`,
    ...lines,
    ...(leftCount > left.length ? [`- ${whereToRead(taskId)} lists ${leftCount - left.length} more.`] : []),
  ].join('\n');
}

function describeWait(wait: Wait, room: number, taskId: string): string {
  const [update, fields] = howToSettle[verdictKindFor(wait)];
  const input = markdownLine(JSON.stringify({ id: wait.id, ...fields }), 400);
  const what =
    wait.kind === 'question'
      ? describeQuestion(wait.question, taskId)
      : `${markdownLine(wait.message, 300)}\n\n${describeValue(wait, room, taskId)}`;
  return `**Waiting for a person:** ${what}\n\nSend the update ${update} with ${input}`;
}

function describeQuestion(question: string, taskId: string): string {
  const cut = question.length > 500 ? ` **It is cut.** ${whereToRead(taskId)} prints it whole.` : '';
  return markdownLine(question, 500) + cut;
}

/** Exact, or else said to be cut. */
function describeValue(wait: Exclude<Wait, { kind: 'question' }>, room: number, taskId: string): string {
  const [name, value, verb] =
    wait.kind === 'plan' ? ['The plan', wait.plan, 'is'] : ['The arguments', wait.args, 'are'];
  const remedy = `Before you decide, read the whole with ${whereToRead(taskId)} or in the console.`;
  if (value === undefined) return `**${name} ${verb} too long to be shown here.** ${remedy}`;
  const json = markdownJson(value, room);
  const heading =
    json.length <= room ? `${name}:` : `**${name} ${verb} cut** after ${room} of ${json.length} characters. ${remedy}`;
  return `${heading}\n\n\`\`\`json\n${clip(json, room)}\n\`\`\``;
}

/** Of a long plan, the part where the work is. */
function stepList(state: State): string {
  const { steps } = state;
  const busiest = steps.findIndex(({ status }) => status === (state.ending?.reason ? 'failed' : 'running'));
  const first = Math.max(0, Math.min(busiest - 5, steps.length - stepsShown));
  const statusOf = liveStatuses(state);
  const lines = steps.slice(first, first + stepsShown).map((record) => describeStep(record, statusOf(record)));
  const range = lines.length < steps.length ? ` ${first + 1} to ${first + lines.length}` : '';
  return [`**Steps${range}:**\n`, ...lines].join('\n');
}

function describeStep({ step, items, replaced, error }: StepRecord, status: StepStatus): string {
  return [
    `- **${status}** ${markdownLine(step.id, 64)}: ${markdownLine(labelOf(step), 64)}`,
    items && `${items.done} of ${items.total} items`,
    replaced && 'left out by a replan',
    error && markdownLine(error.message, 200),
  ]
    .filter(Boolean)
    .join(', ');
}
