import { z } from 'zod';
import { criterionOf } from '../../core/acceptance.js';
import { evaluateCondition, isCondition } from '../../core/conditions.js';
import type { JudgementActivities } from '../../core/contracts/judgement.js';
import { hasCode } from '../../core/errors.js';
import { clip, type Json } from '../../core/json.js';
import type { Bindings } from '../../core/references.js';
import { tryResolve } from '../../core/references.js';
import { askStructured, modelFor } from '../../runtime/ask-model.js';
import { consult } from '../../runtime/fit-prompt.js';
import { logDecision } from '../../runtime/log-decision.js';
import { aimOf } from '../../runtime/prompt-sections.js';
import { fieldsOf, groundsFrom, sentence } from '../../runtime/reply-fields.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { judgePrompt } from './prompts/judge.js';

type JudgeResult = JudgementActivities['judgeResult'];

const judgement = z.object({
  reason: sentence,
  verdict: z.enum(['accepted', 'refused', 'contradicts']),
  confidence: z.number(),
});

export async function judgeResult(task: TaskContext, input: Parameters<JudgeResult>[0]): ReturnType<JudgeResult> {
  const { step, position } = input;
  const place = { position, stepId: step.id, item: input.item };
  const result = await task.load(input.value);
  const bindings = await task.stepBindings(input);
  bindings.steps.set(step.id, result);

  const assumptions = [step.assumes ?? []].flat();
  const broken = assumptions.filter(isCondition).flatMap((assumption) => breachOf(assumption, bindings));
  const inWords = modelFor(task, 'reflector') ? assumptions.filter((assumption) => !isCondition(assumption)) : [];
  const criterion = criterionOf(step);
  const judged = { role: 'judge', observation: result, input: { criterion: criterion ?? null, assumptions } } as const;
  if (broken.length > 0 || (!criterion && inWords.length === 0)) {
    const message = clip(broken.join(' '), 1_000);
    const action = message ? 'contradicts' : 'accepted';
    const reason = message || 'No comparison failed, and nothing is left for a model to judge.';
    await logDecision(task, place, { ...judged, by: 'rule', action, reason, confidence: 1 });
    return message ? { verdict: 'contradicts', message } : { verdict: 'accepted' };
  }

  const sections = [
    { title: 'Step', value: aimOf(step), maxTokens: 500 },
    { title: 'Item', value: bindings.item, data: true, maxTokens: 200 },
    { title: 'Result', value: result, data: true, maxTokens: 6_000 },
    { title: 'Criterion', value: criterion && filledIn(criterion, bindings), maxTokens: 1_000 },
    { title: 'Assumptions', value: inWords.map((words) => filledIn(words, bindings)), maxTokens: 1_000 },
  ];
  const prompt = { system: judgePrompt, sections };
  const { verdict, reason, confidence } = await consult(
    task,
    { role: 'reflector', prompt, replyTokens: 512 },
    (request) =>
      askStructured(
        task,
        { role: 'reflector', ...place, purpose: 'judgement' },
        { ...request, name: 'judgement', schema: judgement, prepare, repairs: 1 },
      ),
  );
  // Only a criterion can refuse a result, and only an assumption can be contradicted.
  const objection = !criterion || (verdict === 'contradicts' && inWords.length > 0) ? 'contradicts' : 'refused';
  const action = verdict === 'accepted' ? verdict : objection;
  await logDecision(task, place, { ...judged, by: 'model', action, reason, confidence });
  return action === 'accepted' ? { verdict: action } : { verdict: action, message: reason };
}

function breachOf(assumption: string, bindings: Bindings): string[] {
  try {
    return evaluateCondition(assumption, bindings) ? [] : [`The plan assumed ${assumption}, which is false.`];
  } catch (error) {
    if (!hasCode(error, 'bad_reference')) throw error;
    return [`The plan assumed ${assumption}. ${error.message}`];
  }
}

/** Words with their references resolved. One that leads nowhere stays as written, for the model to weigh. */
function filledIn(words: string, bindings: Bindings): Json {
  const resolved = tryResolve(words, bindings);
  return 'value' in resolved ? resolved.value : words;
}

function prepare(raw: Json): Json {
  const reply = fieldsOf(raw);
  return { verdict: reply.verdict ?? null, ...groundsFrom(reply) };
}
