// The calls of a run, and whether they are those that a case names.

import type { AttachmentInput } from '../core/attachments.js';
import type { TaskEvent } from '../core/events.js';
import { valueAt } from '../core/field-paths.js';
import { asText, canonicalJson, isObject, type Json } from '../core/json.js';
import type { Effect, Wait } from '../core/task.js';
import type { Tool } from '../define/tools/tool.js';
import type { Redactor } from '../platform/redaction/redactor.js';
import { validate } from '../platform/schemas/schema.js';
import { toTypedJson } from '../platform/schemas/typed-json.js';
import { effectOf } from '../platform/store/effects/effects.js';
import type { LedgerEntry } from '../platform/store/effects/ledger.js';
import type { Store } from '../platform/store/store.js';
import type { CallPattern, CaseAttachment } from './case-schema.js';
import { withoutVolatile } from './recording.js';

/** Stands for the tool where a model's reply was neither a call nor an answer. */
const noCall = '(unusable reply)';

/** One action of an agent: a tool call with all its retries. */
export interface Call {
  tool: string;
  args?: Json;
  /** Absent where the call was refused, or waited for an approval that never came. */
  requestId?: string;
  write?: boolean;
  /** Absent unless the call succeeded. */
  output?: Json;
  /** Positions in the task's log. */
  from: number;
  to: number;
}

/** The calls of a task and its sub-agents, without the undos, which nobody chose. */
export async function callsIn(
  events: TaskEvent[],
  waits: Wait[],
  read: (ref: string) => Promise<Json>,
): Promise<Call[]> {
  const calls = new Map<unknown, Call>();
  const load = async (value: Json | undefined, ref: unknown): Promise<Json | undefined> =>
    typeof ref === 'string' ? read(ref) : value;
  for (const { type, position, data = {} } of events) {
    const { requestId, effect, outcome, error } = data;
    const place = { tool: String(data.tool), from: position, to: position };
    const known = calls.get(requestId);
    if (type === 'tool_refused') calls.set(position, place);
    else if (type === 'decision' && data.action === 'unusable_reply') calls.set(position, { ...place, tool: noCall });
    else if (type === 'tool_call' && !known && effect !== 'undo') {
      const args = await load(data.input, data.inputRef);
      calls.set(requestId, { ...place, args, requestId: String(requestId), write: effect === 'write' });
    } else if (known && (type === 'tool_result' || type === 'tool_outcome')) {
      known.to = position;
      const succeeded = /^(ok|happened)/.test(String(outcome)) && error === undefined;
      if (succeeded) known.output = (await load(data.output, data.outputRef)) ?? null;
    }
  }
  for (const wait of waits) {
    if (wait.kind !== 'approval' || calls.has(wait.requestId)) continue;
    calls.set(wait.requestId, { tool: wait.tool, args: await load(wait.args, wait.argsRef), from: 0, to: 0 });
  }
  return [...calls.values()];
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

export function toAttachmentInputs(attachments?: CaseAttachment[]): AttachmentInput[] | undefined {
  return attachments?.map(({ text, ...rest }) => (text === undefined ? rest : { ...rest, data: Buffer.from(text) }));
}

export function describeCall({ tool, args }: { tool: string; args?: unknown }): string {
  return args === undefined ? tool : `${tool} ${JSON.stringify(args)}`;
}

// The calls in a task's ledger, with arguments that another run can be held to.

export interface RecordedCall {
  entry: LedgerEntry;
  /** What the tool got, masked, without the defaults that its schema generates afresh. */
  args: Json;
  effect?: Effect;
}

export async function readCalls(
  { ledger, artifacts, events }: Store,
  root: string,
  { tools, redactor }: { tools: Map<string, Tool>; redactor: Redactor },
  effects: LedgerEntry['effect'][],
): Promise<RecordedCall[]> {
  const calls: RecordedCall[] = [];
  for (const entry of await ledger.list(root, '', effects)) {
    let stated = await artifacts.load(entry.args);
    let args = entry.pinned ? await artifacts.load(entry.pinned.args) : stated;
    const schema = tools.get(entry.tool)?.input;
    const parse = async (given: Json): Promise<Json | undefined> => {
      const parsed = schema && (await validate(schema, structuredClone(await redactor.restore(given))));
      return parsed?.ok ? toTypedJson(parsed.value).json : undefined;
    };
    if (entry.approved && (await events.hasMark(root, `edit:${entry.tool}`))) stated = await unstate(stated, parse);
    if (schema && canonicalJson(args) !== canonicalJson(stated))
      args = withoutGenerated(args, stated, await parse(stated));
    calls.push({ entry, args, effect: entry.effect === 'write' ? effectOf(entry) : undefined });
  }
  return calls;
}

/** An approver's edit states every argument that was shown. This leaves out those that the schema would generate. */
async function unstate(stated: Json, parse: (given: Json) => Promise<Json | undefined>): Promise<Json> {
  if (!isObject(stated)) return stated;
  const kept = { ...stated };
  for (const name of Object.keys(stated)) {
    const { [name]: _, ...rest } = stated;
    const made = await parse(rest);
    if (valueAt(made, [name]) === undefined) continue;
    if (valueAt(withoutGenerated(made ?? null, rest, await parse(rest)), [name]) === undefined) delete kept[name];
  }
  return kept;
}

/** A default is generated if a second parse gives another, or if it looks like a time or an ID, as today's date does. */
function withoutGenerated(parsed: Json, stated: Json | undefined, again: Json | undefined): Json {
  const within = (key: string, value: Json): Json =>
    withoutGenerated(value, valueAt(stated, [key]), valueAt(again, [key]));
  if (Array.isArray(parsed)) return parsed.map((item, at) => within(String(at), item));
  if (!isObject(parsed)) return parsed;
  const statedText = asText(stated);
  const isSteady = ([key, value]: [string, Json]): boolean => {
    if (isObject(value) || valueAt(stated, [key]) !== undefined) return true;
    const text = asText(value);
    // A transform may have moved a stated value under another name.
    const isVolatile = withoutVolatile(text) !== text && !statedText.includes(text);
    return !isVolatile && canonicalJson(value) === canonicalJson(valueAt(again, [key]));
  };
  const steady = Object.entries(parsed).filter(isSteady);
  return Object.fromEntries(steady.map(([key, value]) => [key, within(key, value)]));
}
