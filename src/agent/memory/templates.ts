// What learning a template and using one have in common.

import { isIndex } from '../../core/field-paths.js';
import { isObject, type Json, type JsonObject, mapTexts, mapValues } from '../../core/json.js';
import type { Plan, Step, Template } from '../../core/plans/plan.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { fallbackName } from '../../define/tools/define-tool.js';
import type { Tool } from '../../define/tools/tool.js';
import { digest } from '../../platform/digest.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import type { LearnedTemplate, Slot, TemplateDraft } from '../../platform/store/memory/learned-templates.js';
import { instructionsFor, type TaskContext } from '../../runtime/task-context.js';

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

/** The name of the field that holds a leaf, or the list that it is in. */
export function fieldAt(path: readonly string[]): string {
  return path.findLast((key) => !isIndex(key)) ?? '';
}

/** The JSON Schema of values that are built like this one, with as many items. */
function outlineOf(value: Json): JsonObject {
  if (Array.isArray(value)) return { type: 'array', minItems: value.length, maxItems: value.length };
  if (isObject(value)) return { type: 'object', properties: outlinesOf(value) };
  return { type: value === null ? 'null' : typeof value };
}

export function outlinesOf(values: JsonObject): Record<string, JsonObject> {
  return mapValues(values, outlineOf);
}

function namesIn(step: Step): string[] {
  if ('tool' in step) return [step.tool];
  return 'instruction' in step ? (step.tools ?? []) : [];
}

export function toolsNamedBy(plan: Plan, agent: LoadedAgent): Tool[] {
  return [...new Set(plan.steps.flatMap(namesIn))].sort().flatMap((name) => agent.tools.get(name) ?? []);
}

export function schemasOf({ input, output }: Tool): object[] {
  return [toJsonSchema(input, 'input'), ...(output ? [toJsonSchema(output, 'output')] : [])];
}

/** Changes when a tool of the plan goes, or changes its schemas or its effect. */
export function fingerprintTools(plan: Plan, agent: LoadedAgent): string {
  return digest(toolsNamedBy(plan, agent).map((tool) => [tool.name, tool.effect ?? 'write', schemasOf(tool)]));
}

/** Whether the plan could write: by a tool, its fallback, a tool that a model is free to choose, or a sub-agent. */
export function couldWrite(plan: Plan, agent: LoadedAgent): boolean {
  if (plan.steps.some((step) => 'agent' in step)) return true;
  const choosesFreely = plan.steps.some((step) => 'instruction' in step && step.tools === undefined);
  const reachable = new Set([...toolsNamedBy(plan, agent), ...(choosesFreely ? agent.offered : [])]);
  for (const tool of reachable) {
    if (tool.effect !== 'read') return true;
    const fallback = fallbackName(tool);
    const next = fallback && agent.tools.get(fallback);
    if (next) reachable.add(next);
  }
  return false;
}

/** Stands for what the planner is told that differs between tasks: the notes, and instructions made from the context. */
export function digestOfGuidance(task: TaskContext, notes: unknown): string {
  return typeof task.agent.definition.instructions === 'function'
    ? digest(notes, instructionsFor(task))
    : digest(notes);
}

export function describePattern(pattern: TemplateDraft['pattern']): string {
  const parts = pattern.map((part) => (typeof part === 'string' ? part : `<${part.name}>`));
  return parts.join(' ').replace(/(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, '');
}

export type SlotValues = Map<string, string | number>;
