import type { Progress } from '../../core/contracts/model-activities.js';
import { stepsReferencedBy, withDependencies } from '../../core/references.js';
import { isUnfinished } from '../../runtime/step-progress.js';

const defaultEstimate = 12;
const overrunCause = 'The plan has far more steps than estimated';

/** Why the plan has outgrown its estimate, if it has. Reported only once, as finished steps stay in later plans. */
export function overrunOf({ steps, background, deviations }: Progress): string | undefined {
  if (deviations.some(({ cause }) => cause.includes(overrunCause))) return undefined;
  const estimate = background.brief?.estimatedSteps ?? defaultEstimate;
  const failed = steps.filter(({ step, status }) => status === 'failed' && step.onError !== 'continue').length;
  const hasGrown = steps.length > Math.max(2 * estimate, estimate + 4);
  const failuresPileUp = failed >= 4 && steps.length > estimate;
  if (!hasGrown && !failuresPileUp) return undefined;
  return `${overrunCause}: ${steps.length} against ${estimate}, of which ${failed} failed.`;
}

/** Of the named steps, the pending ones that neither a remaining step nor the output needs. */
export function droppable({ steps, output }: Progress, named: string[]): string[] {
  const unwanted = new Set(
    steps
      .filter(
        ({ step, status }) =>
          status === 'pending' && named.includes(step.id) && !('steps' in step) && step.group === undefined,
      )
      .map(({ step }) => step.id),
  );
  const staying = steps.filter((entry) => isUnfinished(entry) && !unwanted.has(entry.step.id));
  const forOutput = output === undefined ? steps.slice(-1).map(({ step }) => step.id) : stepsReferencedBy(output);
  const allSteps = steps.map(({ step }) => step);
  const needed = withDependencies(allSteps, [...forOutput, ...staying.map(({ step }) => step.id)]);
  return [...unwanted].filter((id) => !needed.has(id));
}
