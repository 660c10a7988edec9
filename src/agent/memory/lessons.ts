import type { Deviation, StepProgress } from '../../core/contracts/model-activities.js';
import { clip } from '../../core/json.js';
import { kindOf } from '../../core/step-kinds.js';
import { digest } from '../../platform/digest.js';
import { termsOf } from '../../platform/search/terms.js';
import type { NoteDraft } from '../../platform/store/notes.js';

interface Experience {
  goal: string;
  steps: StepProgress[];
  deviations: Deviation[];
  done: boolean;
  /** What tools said when they failed. */
  toolTexts: string[];
}

const lessonsPerTask = 5;
const copiedRun = 5;

function runsOf(text: string): string[] {
  const terms = termsOf(clip(text, 4_000));
  const length = Math.min(copiedRun, terms.length);
  return length < 3 ? [] : terms.slice(length - 1).map((_, at) => terms.slice(at, at + length).join(' '));
}

/** A model's sentence, unless it repeats what a tool said. */
function ownWords(text: string, copied: string[]): string | undefined {
  const sentence = clip(text.replace(/\s+/g, ' ').trim(), 240);
  const terms = termsOf(sentence).join(' ');
  return sentence && !copied.some((run) => terms.includes(run)) ? sentence : undefined;
}

/**
 * One lesson for each tool or step that gave trouble. A fix is kept only where the task then ended done, which is what
 * verifies it. Of a failed task, only what went wrong is kept.
 */
export function lessonsFrom({ goal, steps, deviations, done, toolTexts }: Experience): NoteDraft[] {
  const copied = toolTexts.flatMap(runsOf);
  const troubles = new Map<string | undefined, Deviation | undefined>();
  for (const { step, status } of steps) if (status === 'failed') troubles.set(step.id, undefined);
  for (const deviation of deviations) troubles.set(deviation.stepId, deviation);

  return [...troubles].slice(-lessonsPerTask).flatMap(([stepId, deviation]): NoteDraft[] => {
    const entry = steps.find(({ step }) => step.id === stepId);
    const tool = entry && 'tool' in entry.step ? entry.step.tool : undefined;
    const cause = deviation && ownWords(deviation.cause, copied);
    const fix = deviation && done ? ownWords(deviation.fix, copied) : undefined;
    const failure = tool && entry?.error && `It failed (${entry.error.code}).`;
    if (!cause && !fix && !failure) return [];
    const place = tool ? `With ${tool}` : `In ${entry ? `a step of the kind ${kindOf(entry.step)}` : 'a plan'}`;
    const text = [`${place}:`, cause ?? failure, fix && `What worked: ${fix}`].filter(Boolean).join(' ');
    // Work that differs only in its numbers is the same work.
    const work = digest(termsOf(clip(goal, 2_000)).filter((term) => !/\d/.test(term))).slice(0, 8);
    return [{ kind: 'lesson', subject: `${tool ?? 'plan'} ${work}`, text, about: clip(goal, 200) }];
  });
}
