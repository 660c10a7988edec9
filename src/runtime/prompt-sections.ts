// Prompt sections that several roles share.

import type { Answer, Background, Deviation, Progress } from '../core/contracts/model-activities.js';
import { clip, type Json, type JsonObject } from '../core/json.js';
import type { Step } from '../core/plan.js';
import { purposeOf } from '../core/step-kinds.js';
import { shortenToTokens } from '../platform/model/shorten.js';
import type { Section } from './render-prompt.js';
import { isUnfinished } from './step-progress.js';
import type { TaskContext } from './task-context.js';

const maxStepsShown = 40;

/** A step's purpose in one line: its name, its work and what it produces. */
export function stepPurpose(step: Step): string {
  return [step.name, purposeOf(step), step.produces && `Produces: ${step.produces}`].filter(Boolean).join('. ');
}

/** The session comes first, and then the request. No plan is made for a part of it. */
export function requestSections(task: TaskContext, { brief, answers }: Background, isVital = false): Section[] {
  const said = whatUserSaid(task, answers);
  return [
    { title: 'Earlier in this session', value: task.record.history?.join('\n\n'), data: true },
    { title: 'Constraints', value: brief?.constraints },
    { title: 'Questions that the user has answered', value: said.answers },
    { title: 'Request', value: task.record.goal, isVital },
    { title: laterMessagesTitle, value: said.messages, isVital },
  ];
}

/** A message that answered a question is shown once, with that question. */
export function whatUserSaid({ messages }: TaskContext, given: Answer[]): { messages: string[]; answers: Answer[] } {
  const answers = [...given];
  const withQuestions = messages.map((message) => {
    const at = answers.findIndex(({ answer }) => answer === message);
    return at < 0 ? message : `${message} (in reply to: ${answers.splice(at, 1)[0]?.question})`;
  });
  return { messages: withQuestions, answers };
}

export const laterMessagesTitle = 'Since then the user has written, which comes first where they differ';

export function deviationsSection(deviations: Deviation[]): Section {
  const latest = deviations.slice(-5).reverse();
  return { title: 'Earlier deviations', value: latest.length > 0 ? latest : undefined, data: true, maxTokens: 400 };
}

/** The latest finished steps with their results or errors, and a count of those before them. */
export async function finishedSection(task: TaskContext, { steps, scope }: Progress, each: number): Promise<Section> {
  const finished = steps.filter((entry) => !isUnfinished(entry));
  const rows: [string, Json][] = [];
  for (const { step, status, error } of finished.slice(-maxStepsShown)) {
    const result: JsonObject = status === 'completed' ? { result: await task.result(scope, step.id) } : {};
    const args: JsonObject = 'tool' in step && step.args ? { args: step.args } : {};
    rows.push([
      step.id,
      { status, aim: stepPurpose(step), ...args, ...result, ...(error && { error: error.message }) },
    ]);
  }
  const masked = await task.redactor.mask(rows);
  const earlier = finished.length - rows.length;
  const render = (tokens: number): string => {
    const shown = masked.slice(-Math.max(1, Math.floor(tokens / 60)));
    const left = earlier + masked.length - shown.length;
    const share = Math.min(each, Math.floor(tokens / shown.length) - 12);
    const lines = shown.map(([id, row]) => `${clip(id, 200)}: ${shortenToTokens(row, share)}`);
    return [...(left > 0 ? [`(${left} earlier steps are not shown)`] : []), ...lines].join('\n');
  };
  const value = rows.length > 0 ? render(rows.length * (each + 60)) : undefined;
  return { title: 'Finished steps', value, data: true, shorten: render };
}
