// How each kind of step is read and checked. A step's kind is the name of the key that says what it does.

import { z } from 'zod';
import { isObject, type JsonObject, withoutNulls } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { AcceptanceRules, AgentStep, Step, ToolStep } from '../../core/plans/plan.js';
import { conditionForms, isCondition, referencesIn, soleReference } from '../../core/plans/references.js';
import { kindOf, type StepKind, type StepsByKind } from '../../core/plans/step-kinds.js';
import { quote, suggest } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import type { PlanContext } from './plan-context.js';

const isReference = (value: unknown): boolean => soleReference(value) !== undefined;

const condition = z
  .custom((value) => typeof value === 'boolean' || (typeof value === 'string' && isCondition(value)))
  .describe(`a condition. ${conditionForms.slice(0, -1)}`);

const statusValue = is.text.or(z.number().describe('a number'));

export const acceptanceFields = {
  notEmpty: is.flag,
  status: statusValue.or(z.array(statusValue).describe('a list of those')),
  required: z.array(is.filledText).describe('a list of field paths'),
  minLength: is.wholeNumber(0),
  maxLength: is.wholeNumber(0),
  contains: is.text.or(is.texts),
  noMarkup: is.flag,
  criterion: is.text,
} satisfies is.Shape<keyof AcceptanceRules>;

const acceptanceRules = is.options(acceptanceFields).superRefine(({ minLength, maxLength }, context) => {
  if (Number(minLength) > Number(maxLength))
    is.report(context, 'has a "minLength" above its "maxLength", so no result could be accepted.');
});

export const commonFields = {
  id: z
    .string()
    .regex(/^[\p{L}\p{M}\p{N}_-]{1,64}$/u)
    .describe('up to 64 letters, digits, "_" and "-"'),
  goal: is.text,
  name: is.text,
  requires: z.array(is.text).describe('a list of step IDs'),
  produces: is.text,
  acceptance: acceptanceRules.or(is.text).describe('an object of rules, or a criterion in words'),
  assumes: is.text.or(is.texts),
  expectedDuration: is.duration,
  priority: is.priority,
  forEach: z
    .custom((value) => isReference(value) || (Array.isArray(value) && value.length <= ceilings.forEachItems))
    .describe(`one reference to a list, or a list of at most ${ceilings.forEachItems} items`),
  inOrder: is.flag,
  when: condition,
  onError: z.enum(['fail', 'continue', 'stop']),
  repeat: is.flag,
  reason: is.text,
  group: is.text,
};

/** Other workflow formats' names for our keys, which a spelling suggestion would not find. */
export const keyAliases = new Map([
  ['dependsOn', 'requires'],
  ['depends_on', 'requires'],
  ['needs', 'requires'],
  ['after', 'requires'],
  ['arguments', 'args'],
  ['parameters', 'args'],
  ['params', 'args'],
  ['with', 'args'],
  ['if', 'when'],
  ['condition', 'when'],
  ['prompt', 'instruction'],
  ['description', 'name'],
]);

/** YAML reads an ID such as 1 as a number. */
export function toId(value: unknown): unknown {
  return Number.isSafeInteger(value) ? String(value) : value;
}

export function toIds(value: unknown): unknown[] | undefined {
  return value === undefined || value === null ? undefined : [value].flat().map(toId);
}

// How each kind of step is read and checked. A step's kind is the name of the key that says what it does.

/** Each problem is the rest of a sentence about the step. */
interface StepRules<S> {
  schema: z.ZodObject;
  /** The keys that may be written loosely, in their normal form. Runs on every step, before its kind is known. */
  normalise?(given: Record<string, unknown>): Record<string, unknown>;
  /** Problems of form that `schema` cannot express. */
  formProblems?(given: Record<string, unknown>): string[];
  /** What the step needs and the task lacks. */
  contextProblems?(step: S, context: PlanContext): Iterable<string>;
  needsModel?(step: S): boolean;
  /** The call that the step makes. Its arguments, and references to its result, are checked by the tool's schemas. */
  toolCall?(step: S): Pick<ToolStep, 'tool' | 'args'>;
  /** The schema that the step itself states for its result. */
  output?(step: S): JsonObject | undefined;
}

function resolvedLater(literal: z.ZodType): z.ZodType {
  const reference = z.custom((value) => typeof value === 'string' && referencesIn(value).length > 0);
  return literal.or(reference).describe(literal.description ?? '');
}

const instructionFields = {
  ...commonFields,
  instruction: is.filledText,
  tools: z.array(is.text).describe('a list of tool names'),
};

/** A value and a group make no call of their own, so there is no result to judge. */
const { acceptance: _acceptance, assumes: _assumes, repeat: _repeat, ...ruleFields } = commonFields;

const carriedValues = is.object
  .refine((values) => !('item' in values || 'index' in values))
  .describe('an object of values by name, without "item" and "index"');

const waitTime = resolvedLater(is.duration);
const waitForms = Object.entries<is.Shape>({
  duration: { duration: waitTime },
  until: { until: resolvedLater(is.time) },
  question: { question: is.filledText, timeout: waitTime },
  event: { event: is.eventName, timeout: waitTime },
}).map(([key, fields]) => ({ key, schema: z.object({ wait: is.options(fields) }) }));

export const stepRules: { [Kind in StepKind]: StepRules<StepsByKind[Kind]> } = {
  tool: {
    schema: is.options(
      {
        ...commonFields,
        tool: is.filledText,
        args: is.object.or(z.custom(isReference)).describe('an object, or one reference to an object'),
      },
      'id',
      'tool',
    ),
    contextProblems: ({ tool }, context) => (context.unavailable?.(tool)?.mayCall ? [] : toolProblems([tool], context)),
    toolCall: (step) => step,
  },
  instruction: {
    schema: is.options(
      { ...instructionFields, output: is.object.describe('a JSON Schema, as an object') },
      'id',
      'instruction',
    ),
    normalise: ({ tools }) => ({ tools: toIds(tools) }),
    contextProblems: ({ tools = [] }, context) => toolProblems(tools, context),
    needsModel: () => true,
    output: ({ output }) => output,
  },
  agent: {
    schema: is.options(
      { ...instructionFields, agent: is.filledText, mode: is.mode, template: is.filledText, inputs: is.object },
      'id',
      'agent',
      'instruction',
    ),
    contextProblems: agentProblems,
    needsModel: ({ agent, template }) => agent === 'self' && !template,
  },
  wait: {
    schema: is.options(
      {
        ...commonFields,
        wait: waitTime.or(is.object.describe('an object with "duration", "until", "question" or "event"')),
      },
      'id',
    ),
    normalise: ({ wait }) => ({ wait: isObject(wait) ? withoutNulls(wait) : wait }),
    formProblems: ({ wait }) => (isObject(wait) ? waitProblems(wait) : []),
  },
  value: { schema: is.options({ ...ruleFields, value: is.anything }, 'id') },
  steps: {
    schema: is.options(
      {
        ...ruleFields,
        steps: is.texts.min(1).describe('a list of at least one step'),
        onError: z.enum(['fail', 'stop']),
        initial: carriedValues,
        next: carriedValues,
        until: condition,
      },
      'id',
      'forEach',
    ),
    formProblems: ({ initial, next }) =>
      Object.keys(isObject(next) ? next : {})
        .filter((name) => !isObject(initial) || !Object.hasOwn(initial, name))
        .map((name) => `has ${quote(name)} in "next", and not in "initial". Give its value for the first round.`),
  },
};

export function rulesOf(step: Step): StepRules<Step> {
  return stepRules[kindOf(step)];
}

function* toolProblems(names: string[], { tools, forbidden, unavailable }: PlanContext): Generator<string> {
  for (const name of names) {
    if (tools.has(name)) continue;
    const reason = forbidden?.get(name) ?? unavailable?.(name)?.reason;
    yield reason
      ? `may not use the tool ${quote(name)}: ${reason}.`
      : `uses the unknown tool ${quote(name)}.${suggest(name, [...tools.keys()])}`;
  }
}

function* agentProblems({ agent, tools = [] }: AgentStep, context: PlanContext): Generator<string> {
  // A team member's tools are its own, and may be on another machine.
  if (agent === 'self') yield* toolProblems(tools, context);
  if (context.agents.includes(agent)) return;
  yield agent === 'self'
    ? 'asks for a temporary sub-agent, which only an agent with "subAgents: true" or a team may spawn.'
    : `uses the agent ${quote(agent)}, which is not in the team.${suggest(agent, context.agents)}`;
}

function waitProblems(wait: Record<string, unknown>): string[] {
  const [form, ...others] = waitForms.filter(({ key }) => key in wait);
  if (form && others.length === 0) return is.problemsOf(form.schema, { wait });
  return ['must have exactly one of "duration", "until", "question" and "event" in its "wait".'];
}
