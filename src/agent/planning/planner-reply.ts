import { z } from 'zod';
import type { Answer } from '../../core/contracts/model-activities.js';
import type { Json } from '../../core/json.js';
import { lettersOf } from '../../runtime/language.js';
import {
  itemsFrom,
  listOf,
  objectFrom,
  rationaleFrom,
  sentence,
  sentenceFrom,
  sentencesFrom,
  textFrom,
} from '../../runtime/reply-fields.js';
import { draftFields, draftFrom, draftGoals } from './draft.js';

const maxQuestions = 3;

/** The goal parsed, the answers that decide the mode, and the plan, in the order in which a model should think. */
export const plannerReply = z.object({
  taskType: sentence,
  summary: sentence,
  goals: draftGoals,
  constraints: listOf(sentence, 6),
  requiredContext: listOf(sentence, 6),
  reason: sentence,
  canStart: z.boolean(),
  question: sentence,
  stepCount: z.number(),
  needsTools: z.boolean(),
  stepsKnown: z.boolean(),
  failureCostly: z.boolean(),
  spansDomains: z.boolean(),
  forProgram: z.boolean(),
  ...draftFields,
  confidence: z.number(),
});

export type PlannerReply = z.infer<typeof plannerReply>;

export function preparePlannerReply(raw: Json): Json {
  const reply = objectFrom(raw);
  const question = sentenceFrom(reply.question);
  return {
    taskType: sentenceFrom(reply.taskType) || 'general',
    summary: sentenceFrom(reply.summary),
    constraints: sentencesFrom(reply.constraints),
    requiredContext: sentencesFrom(reply.requiredContext),
    canStart: reply.canStart === true || question === '',
    question,
    stepCount: Number.parseInt(textFrom(reply.stepCount), 10) || 0,
    needsTools: reply.needsTools !== false,
    stepsKnown: reply.stepsKnown !== false && itemsFrom(reply.steps).length > 0,
    failureCostly: reply.failureCostly === true,
    spansDomains: reply.spansDomains === true,
    forProgram: reply.forProgram === true,
    ...draftFrom(reply),
    ...rationaleFrom(reply),
  };
}

export function mayAskAgain(answers: Answer[]): boolean {
  return answers.length < maxQuestions;
}

/** The reply's question, unless it is one too many, has been answered, or only echoes the goal. */
export function questionOf(reply: PlannerReply, goal: string, answers: Answer[]): string | undefined {
  if (reply.canStart || !mayAskAgain(answers)) return undefined;
  const known = [goal, ...answers.map(({ question }) => question)].map(lettersOf);
  return known.includes(lettersOf(reply.question)) ? undefined : reply.question;
}
