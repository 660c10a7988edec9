// The keys of a case, and what each takes.
import { mediaTypeRule } from '../core/attachments.js';
import { eventName } from '../core/decisions/outside-events.js';
import * as is from '../core/fields.js';
import { isObject } from '../core/json.js';
import { acceptanceFields } from '../define/plans/step-fields.js';
import { readBytes } from '../platform/media-types.js';
import type { Expectations, Fault, ResultRules } from './case.js';

export const requestKeys = [
  'agent',
  'goal',
  'plan',
  'template',
  'inputs',
  'mode',
  'principal',
  'context',
  'limits',
  'labels',
  'messages',
  'untrusted',
  'fromUser',
  'priority',
  'interactive',
  'approvePlan',
];

export const caseFields: is.Fields = {
  name: is.required(is.filledText),
  ...Object.fromEntries(requestKeys.map((key) => [key, is.anything])),
  stubs: is.rule('results by tool, such as { send_email: { sent: true } }', isObject),
  calls: is.list,
  realReads: is.flag,
  attachments: is.list,
  arrivals: is.list,
  verdicts: is.list,
  standIns: is.rule(
    'a text or a number by placeholder, such as { "[EMAIL_1]": ann@example.com }',
    (value) => isObject(value) && Object.values(value).every((one) => ['string', 'number'].includes(typeof one)),
  ),
  faults: is.list,
  answers: is.list,
  approvals: is.rule('true or false by tool, such as { refund_order: true }', isObject),
  resolutions: is.rule('outcomes by tool, such as { send_email: absent }', isObject),
  expect: is.object,
};

const patternFields: is.Fields = { tool: is.required(is.filledText), args: is.object };

/** The entries of a list, each of which has exactly one of the keys `oneOf`. */
export const entryFields = {
  calls: {
    oneOf: ['result', 'error'],
    fields: {
      ...patternFields,
      result: is.anything,
      error: is.filledText,
      retryable: is.flag,
      unknownAttempts: is.wholeNumber(1),
      undoError: is.filledText,
    },
  },
  verdicts: {
    oneOf: ['approve', 'outcome'],
    fields: {
      tool: is.filledText,
      args: is.object,
      approve: is.flag,
      edit: is.object,
      reason: is.text,
      outcome: is.oneOf('happened', 'absent', 'skip'),
      output: is.anything,
    },
  },
  attachments: {
    oneOf: ['text', 'data'],
    fields: {
      name: is.text,
      mediaType: is.required(mediaTypeRule),
      text: is.filledText,
      data: is.rule('base64', (value) => typeof value === 'string' && Boolean(readBytes(value)?.bytes?.length)),
    },
  },
  arrivals: {
    oneOf: ['message', 'event', 'abort'],
    fields: {
      message: is.filledText,
      attachments: is.list,
      untrusted: is.flag,
      fromUser: is.flag,
      event: eventName,
      value: is.anything,
      abort: is.filledText,
      rollback: is.flag,
      atCall: is.wholeNumber(1),
      atRequest: is.wholeNumber(1),
    },
  },
} satisfies Record<string, { oneOf: string[]; fields: is.Fields }>;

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
  effects: { ...patternFields, exact: is.flag, status: is.oneOf('applied', 'undone', 'undo_failed', 'unknown') },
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
