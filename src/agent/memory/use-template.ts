import type { Json } from '../../core/json.js';
import { mapTexts } from '../../core/json.js';
import type { Plan, Template } from '../../core/plan.js';
import type { LearnedTemplate, Slot } from '../../platform/store/learned-templates.js';
import { describePattern, type SlotValues } from './match-goal.js';

const input = /\{\{inputs\.(\w+)\}\}/g;

export function slotsOf({ pattern }: LearnedTemplate): Slot[] {
  return pattern.filter((part) => typeof part !== 'string');
}

/** Writes the goal's values into the plan. They hold no braces, so none becomes a reference. */
export function fillPlan(plan: Plan, filled: SlotValues): unknown {
  const whole = new Map([...filled].map(([name, value]) => [`{{inputs.${name}}}`, value]));
  return mapTexts(
    plan as unknown as Json,
    (text) => whole.get(text) ?? text.replace(input, (reference, name) => String(filled.get(name) ?? reference)),
  );
}

/** In the form of a template file. */
export function exportTemplate(learned: LearnedTemplate, name: string): Template {
  const slots = slotsOf(learned).map(({ name, numeric }) => [name, { type: numeric ? 'number' : 'string' }]);
  const inputs = { ...learned.inputs, ...Object.fromEntries(slots) };
  return { name, description: describePattern(learned.pattern), inputs, ...learned.plan };
}
