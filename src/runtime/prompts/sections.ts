// Prompt sections that several roles share.
import type { Answer, Background, Deviation } from '../../core/contracts/model-activities.js';
import type { Step } from '../../core/plans/plan.js';
import { purposeOf } from '../../core/plans/step-kinds.js';
import type { TaskContext } from '../task-context.js';
import type { Section } from './fit-prompt.js';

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

export function isChinese(text: string): boolean {
  const han = text.match(/\p{Script=Han}/gu)?.length ?? 0;
  const words = text.match(/[A-Za-z][!-~]*/g)?.length ?? 0;
  return han > words && !/[\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u.test(text);
}

/** Tells a model which language to write in. A weak one follows this best when it is told in that language. */
export function languageRule(goal: string): string {
  return isChinese(goal)
    ? 'Write for people in Chinese (中文), unless the request asks for another. 除非请求另有要求，请用中文回答。'
    : 'Write for people in the language that the request is written in, unless the request asks for another.';
}

/** Text without the case, spacing and punctuation that a copy may change. */
export function lettersOf(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '');
}
