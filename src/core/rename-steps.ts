import { replaceSteps, resultOf } from './expressions/expression.js';
import { formatPath } from './field-paths.js';
import { mapTexts } from './json.js';
import type { Plan } from './plan.js';
import { referenceTo, referringParts, replaceReferences, stepsReferencedBy } from './references.js';

export function renameSteps(plan: Plan, names: Map<string, string>): Plan {
  const renamed = (id: string): string => names.get(id) ?? id;
  const rewrite = (text: string): string =>
    replaceReferences(text, ({ text: found, root, path: [id = '', ...fields], expression, isJavaScript }) => {
      if (typeof expression === 'string' || !stepsReferencedBy(found).some((read) => names.has(read))) return found;
      if (root === 'steps' && !isJavaScript) return `{{${formatPath([root, renamed(id), ...fields])}}}`;
      return referenceTo(
        replaceSteps(expression, (read) => resultOf(renamed(read))),
        isJavaScript,
      );
    });
  const steps = plan.steps.map((step) => ({
    ...step,
    ...Object.fromEntries(referringParts(step).map(([key, value]) => [key, mapTexts(value, rewrite)])),
    ...(step.requires && { requires: step.requires.map(renamed) }),
    ...('steps' in step && { steps: (step.steps as string[]).map(renamed) }),
    ...(step.group !== undefined && { group: renamed(step.group) }),
    id: renamed(step.id),
  }));
  return { ...plan, steps, ...(plan.output !== undefined && { output: mapTexts(plan.output, rewrite) }) };
}
