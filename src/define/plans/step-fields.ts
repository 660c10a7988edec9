// The keys of a step, and what each takes.
import { conditionForms, isCondition } from '../../core/conditions.js';
import { isTime, timeForms } from '../../core/durations.js';
import * as is from '../../core/fields.js';
import { isObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { AcceptanceRules } from '../../core/plan.js';
import { referencesIn, soleReference } from '../../core/references.js';
import type { StepKind } from '../../core/step-kinds.js';

const isReference = (value: unknown): boolean => soleReference(value) !== undefined;
const resolvedLater = (literal: is.Rule): is.Rule =>
  is.rule(
    literal.expected,
    (value) => literal.test(value) || (typeof value === 'string' && referencesIn(value).length > 0),
  );

const common: is.Fields = {
  id: is.required(
    is.rule(
      'up to 64 letters, digits, "_" and "-"',
      (value) => typeof value === 'string' && /^[\p{L}\p{M}\p{N}_-]{1,64}$/u.test(value),
    ),
  ),
  goal: is.text,
  name: is.text,
  requires: is.listOf(is.text, 'a list of step IDs'),
  produces: is.text,
  acceptance: is.rule('an object of rules, or a criterion in words', is.either(is.object, is.text).test),
  assumes: is.either(is.text, is.texts),
  expectedDuration: is.duration,
  priority: is.priority,
  forEach: is.rule(
    `one reference to a list, or a list of at most ${ceilings.forEachItems} items`,
    (value) => isReference(value) || (Array.isArray(value) && value.length <= ceilings.forEachItems),
  ),
  when: is.rule(
    `a condition. ${conditionForms.slice(0, -1)}`,
    (value) => typeof value === 'boolean' || (typeof value === 'string' && isCondition(value)),
  ),
  onError: is.oneOf('fail', 'continue', 'stop'),
  repeat: is.flag,
};

const instructed: is.Fields = {
  instruction: is.required(is.filledText),
  tools: is.listOf(is.text, 'a list of tool names'),
};

export const stepFields: Record<StepKind, is.Fields> = {
  tool: {
    ...common,
    tool: is.required(is.filledText),
    args: is.rule('an object, or one reference to an object', (value) => isObject(value) || isReference(value)),
  },
  instruction: { ...common, ...instructed },
  agent: {
    ...common,
    ...instructed,
    agent: is.required(is.filledText),
    mode: is.mode,
    template: is.filledText,
    inputs: is.object,
  },
  wait: {
    ...common,
    wait: is.either(resolvedLater(is.duration), is.rule('an object with "duration", "until" or "question"', isObject)),
  },
};

export const waitFields: Record<string, is.Fields> = {
  duration: { duration: resolvedLater(is.duration) },
  until: { until: resolvedLater(is.rule(timeForms, isTime)) },
  question: { question: is.filledText, timeout: resolvedLater(is.duration) },
};

const statusValue = is.either(is.text, is.rule('a number', Number.isFinite));

export const acceptanceFields: Record<keyof AcceptanceRules, is.Rule> = {
  notEmpty: is.flag,
  status: is.either(statusValue, is.listOf(statusValue, 'a list of those')),
  required: is.listOf(is.filledText, 'a list of field paths'),
  minLength: is.wholeNumber(0),
  maxLength: is.wholeNumber(0),
  contains: is.either(is.text, is.texts),
  noMarkup: is.flag,
  criterion: is.text,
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
