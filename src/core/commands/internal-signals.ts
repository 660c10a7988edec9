// Only Ynuo sends these signals, but anyone can, and a malformed one must not stop the workflow.

import { isObject } from '../json.js';
import { either, isFilledText, isFlag, isText, listOf, oneOf, optional, shape, wholeNumber } from '../predicates.js';

const by = optional(isText);

const verdict = either(
  shape({
    kind: oneOf('approval'),
    approved: isFlag,
    by,
    reason: optional(isText),
    permissions: optional(listOf(isText)),
  }),
  shape({ kind: oneOf('question'), by }),
  shape({
    kind: oneOf('unknown_outcome'),
    resolution: shape({ outcome: oneOf('happened', 'absent', 'skip') }),
    by,
  }),
);
const approvers = optional(
  shape({ count: Number.isFinite, permission: optional(isText), except: by, agreed: listOf(shape({ by })) }),
);
const reason = optional(shape({ code: isText, message: isText }));
const wait = either(
  shape({ id: isText, kind: oneOf('question'), question: isText }),
  shape({ id: isText, kind: oneOf('approval', 'unknown_outcome', 'plan'), message: isText, approvers }),
);
const ending = shape({
  status: oneOf('done', 'failed', 'aborted'),
  reason,
  output: optional(isObject),
});

const payloads = {
  'ynuo.messages': wholeNumber(0),
  'ynuo.verdict': shape({ id: isText, verdict }),
  'ynuo.report': shape({
    id: isText,
    state: isText,
    waitingFor: listOf(wait),
    blocked: reason,
    ending: optional(ending),
    taint: optional(listOf(isText)),
    marks: optional(listOf(isText)),
  }),
  'ynuo.slot': shape({
    ticket: isText,
    resource: isFilledText,
    notice: oneOf('granted', 'preempted'),
    until: Number.isFinite,
  }),
  'ynuo.ticket': shape({
    id: isText,
    taskId: isFilledText,
    owner: isText,
    resource: isFilledText,
    limit: wholeNumber(1),
    priority: Number.isFinite,
    lease: Number.isFinite,
  }),
};

export function isWellFormed(signal: string, payload: unknown): boolean {
  return payloads[signal as keyof typeof payloads]?.(payload) ?? true;
}
