// The keys of a case, and what each takes.
import * as is from '../core/fields.js';
import { isObject } from '../core/json.js';
import { acceptanceFields } from '../define/plans/step-fields.js';
import type { Expectations, Fault, ResultRules } from './case.js';

export const requestKeys = ['agent', 'goal', 'plan', 'template', 'inputs', 'mode', 'principal', 'context', 'limits'];

export const caseFields: is.Fields = {
  name: is.required(is.filledText),
  ...Object.fromEntries(requestKeys.map((key) => [key, is.anything])),
  stubs: is.rule('results by tool, such as { send_email: { sent: true } }', isObject),
  faults: is.list,
  answers: is.list,
  approvals: is.rule('true or false by tool, such as { refund_order: true }', isObject),
  resolutions: is.rule('outcomes by tool, such as { send_email: absent }', isObject),
  expect: is.object,
};

const patternFields: is.Fields = { tool: is.required(is.filledText), args: is.object };

const kindFields: Record<Fault['kind'], is.Fields> = {
  transient: { message: is.filledText },
  permanent: { message: is.filledText },
  rate_limit: { message: is.filledText, retryAfter: is.duration },
  timeout: {},
  lost_reply: { message: is.filledText },
  empty: {},
  result: { result: is.required(is.anything) },
};

export function faultFields(kind: unknown): is.Fields {
  const ofKind = Object.entries(kindFields).find(([name]) => name === kind)?.[1];
  return {
    ...patternFields,
    kind: is.required(is.oneOf(...Object.keys(kindFields))),
    nth: is.either(is.wholeNumber(1), is.listOf(is.wholeNumber(1), 'a list of those')),
    ...(ofKind ?? { ...kindFields.rate_limit, result: is.anything }),
  };
}

export const expectFields: Record<keyof Expectations, is.Rule> = {
  status: is.oneOf('done', 'failed', 'aborted'),
  reason: is.filledText,
  result: is.rule('an object of rules, such as { contains: "42" }', isObject),
  called: is.list,
  notCalled: is.list,
  effects: is.list,
  asked: is.wholeNumber(0),
};

export const listFields: Record<'called' | 'notCalled' | 'effects', is.Fields> = {
  called: { ...patternFields, times: is.wholeNumber(1) },
  notCalled: patternFields,
  effects: { ...patternFields, status: is.oneOf('applied', 'undone', 'undo_failed', 'unknown') },
};

function isExpression(value: unknown): boolean {
  try {
    return typeof value === 'string' && value !== '' && Boolean(new RegExp(value, 'iu'));
  } catch {
    return false;
  }
}

const expression = is.rule('a valid regular expression', isExpression);
const expressions = is.either(expression, is.listOf(expression, 'a list of them'));
const { criterion: _needsAModel, ...ruleFields } = acceptanceFields;

export const resultFields: Record<keyof ResultRules, is.Rule> = {
  ...ruleFields,
  equals: is.anything,
  includes: is.anything,
  matches: expressions,
  notMatches: expressions,
};

export const resolutionRule = is.either(
  is.oneOf('happened', 'absent', 'skip'),
  is.rule('{ outcome: happened, output: … }', (value) => isObject(value) && value.outcome === 'happened'),
);
