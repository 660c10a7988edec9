import type { AttachmentInput } from '../core/attachments.js';
import { asText, isObject, type Json, type JsonObject } from '../core/json.js';
import type { AcceptanceRules, Duration } from '../core/plan.js';
import type { Effect, Resolution, TaskRequest, TaskResult } from '../core/task.js';

/** The calls of a tool: all of them, or those whose arguments include `args`. */
export interface CallPattern {
  tool: string;
  args?: JsonObject;
}

export interface Fault extends CallPattern {
  kind: 'transient' | 'permanent' | 'rate_limit' | 'timeout' | 'lost_reply' | 'empty' | 'result';
  /** Which of the matching attempts are hit, counted from 1. Default: all. */
  nth?: number | number[];
  message?: string;
  retryAfter?: Duration;
  result?: Json;
}

export interface ResultRules extends Omit<AcceptanceRules, 'criterion'> {
  equals?: Json;
  includes?: Json;
  matches?: string | string[];
  notMatches?: string | string[];
}

export interface Expectations {
  /** Default: `done`. */
  status?: TaskResult['status'];
  reason?: string;
  result?: ResultRules;
  called?: (CallPattern & { times?: number })[];
  notCalled?: CallPattern[];
  /** Every write that is in force at the end, and any that was undone and matters to the case. */
  effects?: (CallPattern & { status?: Effect['status']; exact?: boolean })[];
  /** How often a person was asked anything. */
  asked?: number;
}

/** How one call ends, through all its retries. */
export interface CallStub extends CallPattern {
  result?: Json;
  error?: string;
  retryable?: boolean;
  /** So many attempts end with an outcome that only a person can settle. */
  unknownAttempts?: number;
  undoError?: string;
}

/** A person's reply to one request. Without `tool`, the request is a plan. */
export interface CaseVerdict extends Partial<CallPattern> {
  approve?: boolean;
  /** The arguments that the approver changes. Null removes one. */
  edit?: JsonObject;
  reason?: string;
  outcome?: Resolution['outcome'];
  output?: Json;
}

export interface CaseAttachment {
  name?: string;
  mediaType: string;
  text?: string;
  /** Base64. */
  data?: string;
}

/** A message, an event or an abort. It comes at the start, unless it names a call or a request, counted from 1. */
export interface Arrival {
  message?: string;
  attachments?: CaseAttachment[];
  untrusted?: boolean;
  fromUser?: boolean;
  event?: string;
  value?: Json;
  abort?: string;
  rollback?: boolean;
  atCall?: number;
  atRequest?: number;
}

export interface Case {
  name: string;
  request: TaskRequest;
  /** What a tool returns in place of running. */
  stubs: Map<string, Json>;
  /** These go before `stubs`. */
  calls?: CallStub[];
  /** Whether a read without a stub runs. Default: true. */
  realReads?: boolean;
  attachments?: CaseAttachment[];
  arrivals?: Arrival[];
  /** These go before `approvals` and `resolutions`. */
  verdicts?: CaseVerdict[];
  faults: Fault[];
  answers: Json[];
  approvals: Map<string, boolean>;
  resolutions: Map<string, Resolution | Resolution['outcome']>;
  expect: Expectations;
}

/** Objects may have further keys. A numeral equals its number, since YAML and models both blur the two. */
export function includes(actual: unknown, wanted: unknown): boolean {
  if (isObject(wanted)) {
    return isObject(actual) && Object.entries(wanted).every(([key, value]) => includes(actual[key], value));
  }
  if (!Array.isArray(wanted)) return asText(actual) === asText(wanted);
  return (
    Array.isArray(actual) && actual.length === wanted.length && wanted.every((value, at) => includes(actual[at], value))
  );
}

export function matchesCall(call: { tool: string; args?: unknown }, { tool, args }: CallPattern): boolean {
  return call.tool === tool && (args === undefined || includes(call.args, args));
}

/** The first of those that share most arguments with a call. */
export function mostAlike<T extends { args?: JsonObject }>(candidates: T[], actual: unknown): T | undefined {
  const shared = ({ args = {} }: T): number =>
    Object.entries(args).filter(([name, value]) => includes(actual, { [name]: value })).length;
  return candidates.reduce<T | undefined>(
    (best, next) => (best && shared(best) >= shared(next) ? best : next),
    undefined,
  );
}

export function toAttachmentInputs(attachments?: CaseAttachment[]): AttachmentInput[] | undefined {
  return attachments?.map(({ text, ...rest }) => (text === undefined ? rest : { ...rest, data: Buffer.from(text) }));
}

export function describeCall({ tool, args }: { tool: string; args?: unknown }): string {
  return args === undefined ? tool : `${tool} ${JSON.stringify(args)}`;
}
