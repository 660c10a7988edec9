// Only Ynuo sends these signals, but anyone can, and a malformed one must not stop the workflow.
import * as is from './fields.js';
import { isObject } from './json.js';

function shape(fields: Record<string, is.Rule>): is.Rule {
  const fits = (value: Record<string, unknown>): boolean =>
    Object.entries(fields).every(([key, { test }]) => test(value[key]));
  return is.rule('an object', (value) => isObject(value) && fits(value));
}

const optional = ({ expected, test }: is.Rule): is.Rule =>
  is.rule(expected, (value) => value === undefined || test(value));
const number = is.rule('a number', Number.isFinite);
const by = optional(is.text);

const verdict = is.either(
  shape({
    kind: is.oneOf('approval'),
    approved: is.flag,
    by,
    reason: optional(is.text),
    permissions: optional(is.texts),
  }),
  shape({ kind: is.oneOf('question'), by }),
  shape({
    kind: is.oneOf('unknown_outcome'),
    resolution: shape({ outcome: is.oneOf('happened', 'absent', 'skip') }),
    by,
  }),
);
const approvers = optional(
  shape({ count: number, permission: optional(is.text), except: by, agreed: is.listOf(shape({ by }), 'a list') }),
);
const reason = optional(shape({ code: is.text, message: is.text }));
const wait = is.either(
  shape({ id: is.text, kind: is.oneOf('question'), question: is.text }),
  shape({ id: is.text, kind: is.oneOf('approval', 'unknown_outcome', 'plan'), message: is.text, approvers }),
);
const ending = shape({
  status: is.oneOf('done', 'failed', 'aborted'),
  reason,
  output: optional(is.object),
});

const payloads = {
  'ynuo.messages': is.wholeNumber(0),
  'ynuo.verdict': shape({ id: is.text, verdict }),
  'ynuo.report': shape({
    id: is.text,
    state: is.text,
    waitingFor: is.listOf(wait, 'a list'),
    blocked: reason,
    ending: optional(ending),
    taint: optional(is.listOf(is.text, 'a list')),
    marks: optional(is.listOf(is.text, 'a list')),
  }),
  'ynuo.slot': shape({
    ticket: is.text,
    resource: is.filledText,
    notice: is.oneOf('granted', 'preempted'),
    until: number,
  }),
  'ynuo.ticket': shape({
    id: is.text,
    taskId: is.filledText,
    owner: is.text,
    resource: is.filledText,
    limit: is.wholeNumber(1),
    priority: number,
    lease: number,
  }),
};

export function isWellFormed(signal: string, payload: unknown): boolean {
  return payloads[signal as keyof typeof payloads]?.test(payload) ?? true;
}
