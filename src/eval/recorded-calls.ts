// The calls in a task's ledger, with arguments that another run can be held to.
import { valueAt } from '../core/field-paths.js';
import { asText, canonicalJson, isObject, type Json } from '../core/json.js';
import type { Effect } from '../core/task.js';
import type { Tool } from '../define/tools/tool.js';
import type { Redactor } from '../platform/redaction/redactor.js';
import { validate } from '../platform/schemas/schema.js';
import { toTypedJson } from '../platform/schemas/typed-json.js';
import { effectOf } from '../platform/store/effects.js';
import type { LedgerEntry } from '../platform/store/ledger.js';
import type { Store } from '../platform/store/store.js';
import { withoutVolatile } from './request-key.js';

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
