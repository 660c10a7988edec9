// A task as the Temporal UI shows it under "Current details".
import { asText } from './json.js';
import { markdownLine } from './markdown.js';
import type { StepStatus } from './plan.js';
import type { State, StepRecord } from './state.js';
import { liveStatuses, waitingFor } from './status.js';
import { labelOf } from './step-kinds.js';
import type { Wait } from './task.js';

const stepsShown = 40;
const waitsShown = 3;
/** The server takes 20,000 bytes, and a character may need three. */
const maxChars = 6_500;

const howToSettle: Record<Wait['kind'], [update: string, fields: object]> = {
  approval: ['`approve` or `reject`', { by: 'your name' }],
  question: ['`answer`', { value: 'your answer' }],
  unknown_outcome: ['`resolve`', { outcome: 'happened, absent or skip' }],
};

export function detailsOf(state: State): string {
  const { profile } = state.begun ?? {};
  const done = state.steps.reduce((count, { status }) => count + Number(status === 'completed'), 0);
  const progress = state.steps.length > 0 ? `, ${done} of ${state.steps.length} steps completed` : '';
  const waits = waitingFor(state);
  const paragraphs = [
    profile?.goal && `**Goal:** ${markdownLine(profile.goal, 300)}`,
    `**State:** ${state.lifecycle}${progress}`,
    state.ending?.reason && `**Why it ends:** ${markdownLine(state.ending.reason.message, 500)}`,
    ...waits.slice(0, waitsShown).map(describeWait),
    waits.length > waitsShown && `The query \`status\` lists ${waits.length - waitsShown} more requests.`,
    state.steps.length > 0 && stepList(state),
  ];
  const text = paragraphs.filter(Boolean).join('\n\n');
  return text.length <= maxChars ? text : text.slice(0, text.lastIndexOf('\n', maxChars));
}

function describeWait(wait: Wait): string {
  const [update, fields] = howToSettle[wait.kind];
  const what =
    wait.kind === 'question'
      ? markdownLine(wait.question, 500)
      : `${markdownLine(wait.message, 300)} Arguments: ${markdownLine(asText(wait.args ?? wait.argsRef), 500)}`;
  const input = markdownLine(JSON.stringify({ id: wait.id, ...fields }), 400);
  return `**Waiting for a person:** ${what}\n\nSend the update ${update} with ${input}`;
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
