import { member, named, replaceSteps } from './expressions/expression.js';
import { formatPath } from './field-paths.js';
import type { Plan } from './plan.js';
import {
  expressionOf,
  mapTexts,
  referenceTo,
  referringParts,
  replaceReferences,
  stepsReferencedBy,
} from './references.js';

export function renameSteps(plan: Plan, names: Map<string, string>): Plan {
  const renamed = (id: string): string => names.get(id) ?? id;
  const rewrite = (text: string): string =>
    replaceReferences(text, (reference) => {
      const { text: found, root, path } = reference;
      const expression =
        root === 'expr' && stepsReferencedBy(found).some((id) => names.has(id)) && expressionOf(reference);
      if (typeof expression === 'object')
        return referenceTo(replaceSteps(expression, (id) => member(named('steps'), renamed(id))));
      const [id = '', ...fields] = path;
      return root === 'steps' && names.has(id) ? `{{${formatPath([root, renamed(id), ...fields])}}}` : found;
    });
  const steps = plan.steps.map((step) => ({
    ...step,
    ...Object.fromEntries(referringParts(step).map(([key, value]) => [key, mapTexts(value, rewrite)])),
    ...(step.requires && { requires: step.requires.map(renamed) }),
    id: renamed(step.id),
  }));
  return { ...plan, steps, ...(plan.output !== undefined && { output: mapTexts(plan.output, rewrite) }) };
}
