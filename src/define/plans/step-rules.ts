// How each kind of step is read and checked. A step's kind is the name of the key that says what it does.
import { eventName } from '../../core/decisions/outside-events.js';
import { isTime, timeForms } from '../../core/durations.js';
import * as is from '../../core/fields.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { AgentStep, Step, ToolStep } from '../../core/plan.js';
import { referencesIn } from '../../core/references.js';
import { kindOf, type StepKind, type StepsByKind } from '../../core/step-kinds.js';
import { quote, suggest } from '../../core/suggest.js';
import type { PlanContext } from './plan-context.js';
import { commonFields, condition, isReference, toIds } from './step-fields.js';

/** Each problem is the rest of a sentence about the step. */
interface StepRules<S> {
  fields: is.Fields;
  /** The keys that may be written loosely, in their normal form. Runs on every step, before its kind is known. */
  normalise?(given: Record<string, unknown>): Record<string, unknown>;
  /** Problems of form that `fields` cannot express. */
  formProblems?(given: Record<string, unknown>): string[];
  /** What the step needs and the task lacks. */
  contextProblems?(step: S, context: PlanContext): Iterable<string>;
  needsModel?(step: S): boolean;
  /** The call that the step makes. Its arguments, and references to its result, are checked by the tool's schemas. */
  toolCall?(step: S): Pick<ToolStep, 'tool' | 'args'>;
  /** The schema that the step itself states for its result. */
  output?(step: S): JsonObject | undefined;
}

const resolvedLater = (literal: is.Rule): is.Rule =>
  is.rule(
    literal.expected,
    (value) => literal.test(value) || (typeof value === 'string' && referencesIn(value).length > 0),
  );

const instructionFields: is.Fields = {
  ...commonFields,
  instruction: is.required(is.filledText),
  tools: is.listOf(is.text, 'a list of tool names'),
};

/** A value and a group make no call of their own, so there is no result to judge. */
const { acceptance: _acceptance, assumes: _assumes, repeat: _repeat, ...ruleFields } = commonFields;

const carriedValues = is.rule(
  'an object of values by name, without "item" and "index"',
  (value) => isObject(value) && !('item' in value || 'index' in value),
);

const waitFields: Record<string, is.Fields> = {
  duration: { duration: resolvedLater(is.duration) },
  until: { until: resolvedLater(is.rule(timeForms, isTime)) },
  question: { question: is.filledText, timeout: resolvedLater(is.duration) },
  event: { event: eventName, timeout: resolvedLater(is.duration) },
};

export const stepRules: { [Kind in StepKind]: StepRules<StepsByKind[Kind]> } = {
  tool: {
    fields: {
      ...commonFields,
      tool: is.required(is.filledText),
      args: is.rule('an object, or one reference to an object', (value) => isObject(value) || isReference(value)),
    },
    contextProblems: ({ tool }, context) => (context.unavailable?.(tool)?.mayCall ? [] : toolProblems([tool], context)),
    toolCall: (step) => step,
  },
  instruction: {
    fields: { ...instructionFields, output: is.rule('a JSON Schema, as an object', isObject) },
    normalise: ({ tools }) => ({ tools: toIds(tools) }),
    contextProblems: ({ tools = [] }, context) => toolProblems(tools, context),
    needsModel: () => true,
    output: ({ output }) => output,
  },
  agent: {
    fields: {
      ...instructionFields,
      agent: is.required(is.filledText),
      mode: is.mode,
      template: is.filledText,
      inputs: is.object,
    },
    contextProblems: agentProblems,
    needsModel: ({ agent, template }) => agent === 'self' && !template,
  },
  wait: {
    fields: {
      ...commonFields,
      wait: is.either(
        resolvedLater(is.duration),
        is.rule('an object with "duration", "until", "question" or "event"', isObject),
      ),
    },
    normalise: ({ wait }) => ({ wait: isObject(wait) ? is.withoutNulls(wait) : wait }),
    formProblems: ({ wait }) => (isObject(wait) ? waitProblems(wait) : []),
  },
  value: { fields: { ...ruleFields, value: is.anything } },
  steps: {
    fields: {
      ...ruleFields,
      forEach: is.required(commonFields.forEach as is.Rule),
      steps: is.rule('a list of at least one step', (value) => is.texts.test(value) && (value as string[]).length > 0),
      onError: is.oneOf('fail', 'stop'),
      initial: carriedValues,
      next: carriedValues,
      until: condition,
    },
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
  const [form, ...others] = Object.entries(waitFields).filter(([key]) => key in wait);
  if (form && others.length === 0) return is.fieldProblems(wait, form[1], 'wait.');
  return ['must have exactly one of "duration", "until", "question" and "event" in its "wait".'];
}
