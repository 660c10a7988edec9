// What a case file may say. The types of a case's parts come from here.
import { z } from 'zod';
import { isObject } from '../core/json.js';
import { quote } from '../core/suggest.js';
import type { Resolution, TaskRequest } from '../core/task.js';
import { acceptanceFields } from '../define/plans/step-rules.js';
import { readBytes } from '../platform/media-types.js';
import * as is from '../platform/options.js';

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

/** An empty key counts as absent, unless null is a value that it takes. */
function section<Schema extends z.ZodObject>(schema: Schema): z.ZodType<z.output<Schema>> {
  const isGiven = ([key, value]: [string, unknown]): boolean =>
    value !== null || (Object.hasOwn(schema.shape, key) && schema.shape[key].safeParse(null).success);
  return z.preprocess(
    (given) => (isObject(given) ? Object.fromEntries(Object.entries(given).filter(isGiven)) : given),
    schema,
  );
}

function entry<Schema extends z.ZodObject>(schema: Schema, ...exactlyOneOf: string[]): z.ZodType<z.output<Schema>> {
  return section(schema).superRefine((given, context) => {
    if (exactlyOneOf.filter((key) => key in given).length !== 1)
      is.report(context, (place) => `needs exactly one of ${exactlyOneOf.map(quote).join(', ')} in "${place}".`);
  });
}

/** A tool's name alone stands for all of its calls. */
function patterns<Schema extends z.ZodObject>(schema: Schema): z.ZodType<z.output<Schema>[]> {
  return z.array(z.preprocess((item) => (isObject(item) ? item : { tool: item }), section(schema)));
}

function byTool<Value>(value: z.ZodType<Value>, expected: string): z.ZodType<Map<string, Value>> {
  const isGiven = ([, one]: [string, unknown]): boolean => one !== null || value.safeParse(null).success;
  return z.preprocess(
    (given = {}) => (isObject(given) ? new Map(Object.entries(given).filter(isGiven)) : given),
    z.map(is.text, value).describe(expected),
  );
}

/** The calls of a tool: all of them, or those whose arguments include `args`. */
const pattern = { tool: is.filledText, args: is.object };
const outcome = z.enum(['happened', 'absent', 'skip']);
const count = is.wholeNumber(1);

/** How one call ends, through all its retries. */
const callStub = entry(
  is.options(
    {
      ...pattern,
      result: is.anything,
      error: is.filledText,
      retryable: is.flag,
      /** So many attempts end with an outcome that only a person can settle. */
      unknownAttempts: count,
      undoError: is.filledText,
    },
    'tool',
  ),
  'result',
  'error',
);

/** A person's reply to one request. Without `tool`, the request is a plan. In `edit`, null removes an argument. */
const verdict = entry(
  is.options({ ...pattern, approve: is.flag, edit: is.object, reason: is.text, outcome, output: is.anything }),
  'approve',
  'outcome',
);

const base64 = is.text.refine((data) => readBytes(data)?.bytes?.length).describe('base64');
const attachment = entry(
  is.options({ name: is.text, mediaType: is.mediaType, text: is.filledText, data: base64 }, 'mediaType'),
  'text',
  'data',
);

/** A message, an event or an abort. It comes at the start, unless it names a call or a request, counted from 1. */
const arrival = entry(
  is.options({
    message: is.filledText,
    attachments: z.array(attachment),
    untrusted: is.flag,
    fromUser: is.flag,
    event: is.eventName,
    value: is.anything,
    abort: is.filledText,
    rollback: is.flag,
    atCall: count,
    atRequest: count,
  }),
  'message',
  'event',
  'abort',
);

/** The keys that only some kinds of fault take. */
const kindsByKey = {
  message: ['transient', 'permanent', 'rate_limit', 'lost_reply'],
  retryAfter: ['rate_limit'],
  result: ['result'],
};

const fault = is
  .options(
    {
      ...pattern,
      kind: z.enum(['transient', 'permanent', 'rate_limit', 'timeout', 'lost_reply', 'empty', 'result']),
      /** Which of the matching attempts are hit, counted from 1. Default: all. */
      nth: count.or(z.array(count).describe('a list of those')),
      message: is.filledText,
      retryAfter: is.duration,
      result: is.anything,
    },
    'tool',
    'kind',
  )
  .superRefine((given, context) => {
    for (const [key, kinds] of Object.entries(kindsByKey)) {
      if (!(key in given) || kinds.includes(given.kind)) continue;
      is.report(context, (place) => `has "${place}", which a fault of the kind "${given.kind}" does not take.`, [key]);
    }
    if (given.kind === 'result' && !('result' in given))
      is.report(context, (place) => `lacks "${place}", which the tool is to return.`, ['result']);
  });

function isExpression(source: unknown): boolean {
  try {
    return typeof source === 'string' && source !== '' && Boolean(new RegExp(source, 'iu'));
  } catch {
    return false;
  }
}

const expression = z.custom<string>(isExpression).describe('a valid regular expression');
const expressions = expression.or(z.array(expression).describe('a list of them')).superRefine((given, context) => {
  for (const source of [given].flat()) {
    const remedy = 'Leave out the slashes and flags or, to match a slash, start with [/].';
    if (source.includes('\b')) {
      const cause = 'as which double quotes read \\b. Write \\\\b, or use single quotes in YAML.';
      is.report(context, (place) => `has a backspace in "${place}", ${cause}`);
    } else if (/^\/.+\/[gimsu]*$/s.test(source)) {
      is.report(context, (place) => `has ${quote(source)} in "${place}". ${remedy}`);
    }
  }
});

const { criterion: _needsAModel, ...ruleFields } = acceptanceFields;

const resultRules = section(
  is
    .options({
      ...ruleFields,
      equals: is.anything,
      includes: is.anything,
      matches: expressions,
      notMatches: expressions,
    })
    .describe('an object of rules, such as { contains: "42" }'),
).superRefine((rules, context) => {
  if (Object.keys(rules).length === 0 && context.issues.length === 0)
    is.report(context, 'has no rule with a value in "expect.result". Give one, such as { contains: "42" }.');
});

const effectStatus = z.enum(['applied', 'undone', 'undo_failed', 'unknown']);

const expectations = section(
  is.options({
    /** Default: `done`. */
    status: z.enum(['done', 'failed', 'aborted']),
    reason: is.filledText,
    result: resultRules,
    called: patterns(is.options({ ...pattern, times: count }, 'tool')),
    notCalled: patterns(is.options(pattern, 'tool')),
    /** Every write that is in force at the end, and any that was undone and matters to the case. */
    effects: patterns(is.options({ ...pattern, exact: is.flag, status: effectStatus }, 'tool')),
    /** How often a person was asked anything. */
    asked: is.wholeNumber(0),
  }),
);

const resolution = z
  .custom<Resolution>((value) => isObject(value) && value.outcome === 'happened')
  .describe('{ outcome: happened, output: … }');

const standIn = is.text.or(z.number().describe('a number'));
const requestFields: object = Object.fromEntries(requestKeys.map((key) => [key, is.anything.optional()]));

/** The values of its request are left to `checkRequest`. */
export const caseSchema = section(
  z.strictObject({
    name: is.filledText,
    ...requestFields,
    /** What a tool returns in place of running. */
    stubs: byTool(is.anything, 'results by tool, such as { send_email: { sent: true } }'),
    /** These go before `stubs`. */
    calls: z.array(callStub).optional(),
    /** Whether a read without a stub runs. Default: true. */
    realReads: is.flag.optional(),
    attachments: z.array(attachment).optional(),
    arrivals: z.array(arrival).optional(),
    /** These go before `approvals` and `resolutions`. */
    verdicts: z.array(verdict).optional(),
    standIns: z
      .record(is.text, standIn)
      .describe('a text or a number by placeholder, such as { "[EMAIL_1]": ann@example.com }')
      .optional(),
    faults: patterns(fault).default([]),
    answers: z.array(is.anything).default([]),
    approvals: byTool(is.flag, 'true or false by tool, such as { refund_order: true }'),
    resolutions: byTool(outcome.or(resolution), 'outcomes by tool, such as { send_email: absent }'),
    expect: expectations.default({}),
  }),
);

export type CallStub = z.output<typeof callStub>;
export type CallPattern = Pick<CallStub, 'tool' | 'args'>;
export type CaseVerdict = z.output<typeof verdict>;
export type CaseAttachment = z.output<typeof attachment>;
export type Arrival = z.output<typeof arrival>;
export type Fault = z.output<typeof fault>;
export type ResultRules = z.output<typeof resultRules>;
export type Expectations = z.output<typeof expectations>;
export type Case = z.output<typeof caseSchema> & { request: TaskRequest };
