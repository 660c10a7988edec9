// For tools with no `output` schema, the planner is shown the names and types of what they returned in earlier tasks.
import { LRUCache } from 'lru-cache';
import { clip, isObject, type Json } from '../../core/json.js';
import { digest } from '../../platform/digest.js';
import { windowOf } from '../../platform/model/config.js';
import { fence } from '../../platform/model/fence.js';
import { countTokens } from '../../platform/model/tokens.js';
import { modelFor } from '../../runtime/ask-model.js';
import type { TaskContext } from '../../runtime/task-context.js';

interface Seen {
  /** The latest tasks, whose results are in the ledger. */
  tasks: { root: string; path: string }[];
  shapes: Map<string, string>;
}

/** By agent, and then by principal and context: even a field's name may be one customer's data. */
const seenByAgent = new WeakMap<object, LRUCache<string, Seen>>();
const limits = {
  owners: 1_000,
  tasks: 3,
  depth: 6,
  fields: 30,
  samples: 20,
  chars: 1_200,
  bytes: 200_000,
  tokens: 2_000,
};

export async function describeResultShapes(task: TaskContext): Promise<string | undefined> {
  const { root, path, principal, context } = task.record;
  const wanted = task
    .offeredTools()
    .filter(({ output }) => !output)
    .map(({ name }) => name);
  if (wanted.length === 0) return undefined;
  const owners = seenByAgent.get(task.agent.tools) ?? new LRUCache<string, Seen>({ max: limits.owners });
  seenByAgent.set(task.agent.tools, owners);
  const owner = digest(principal?.id, context);
  const seen: Seen = owners.get(owner) ?? { tasks: [], shapes: new Map() };
  owners.set(owner, seen);

  const earlier = seen.tasks.filter((other) => other.root !== root);
  seen.tasks = [...earlier, { root, path }].slice(-limits.tasks);
  for (const other of earlier) {
    if (wanted.every((name) => seen.shapes.has(name))) break;
    for (const { tool, state, reason, output, ...entry } of await task.store.ledger.list(other.root, other.path, [
      'read',
      'write',
    ])) {
      if (
        entry.path !== other.path ||
        state !== 'done' ||
        reason ||
        !output ||
        !wanted.includes(tool) ||
        seen.shapes.has(tool)
      )
        continue;
      if ('bytes' in output && output.bytes > limits.bytes) continue;
      // The task may have been pruned since.
      const value = await task.load(output).catch(() => null);
      if (value !== null && JSON.stringify(value) !== '[]')
        seen.shapes.set(tool, clip(describeShape([value]), limits.chars));
    }
  }

  const model = modelFor(task, 'planner');
  // This is added to a prompt that is already fitted, so it takes a part of the reserve.
  let room = Math.min(limits.tokens, ((model ? windowOf(model) : 0) * task.record.limits.contextWindowReserve) / 5);
  const lines = wanted
    .flatMap((name) => (seen.shapes.has(name) ? [`${name}: ${seen.shapes.get(name)}`] : []))
    .filter((line) => {
      room -= countTokens(line);
      return room >= 0;
    });
  return lines.length > 0 ? fence('What tools have returned before', lines.join('\n')) : undefined;
}

/** The type of some values of one kind, as in TypeScript. */
export function describeShape(values: Json[], depth = 0): string {
  if (depth > limits.depth || values.length === 0) return 'any';
  const inner = (parts: Json[]): string => describeShape(parts.slice(0, limits.samples), depth + 1);
  const lists = values.filter((value) => Array.isArray(value));
  const objects = values.filter(isObject) as Record<string, Json>[];
  const types = values.flatMap((value) =>
    value === null ? ['null'] : typeof value === 'object' ? [] : [typeof value],
  );
  if (lists.length > 0) types.push(`Array<${inner(lists.flat() as Json[])}>`);
  if (objects.length > 0) {
    const keys = [...new Set(objects.flatMap(Object.keys))];
    const fields = objects.flatMap(Object.values);
    const fieldOf = (key: string): string =>
      `${key}: ${inner(objects.flatMap((each) => (Object.hasOwn(each, key) ? [each[key] ?? null] : [])))}`;
    types.push(areData(keys, objects) ? `Record<string, ${inner(fields)}>` : `{${keys.map(fieldOf).join(', ')}}`);
  }
  return [...new Set(types)].join(' | ');
}

/** Keys count as data unless they look like a programmer's names, and also where each one's value repeats it. */
function areData(keys: string[], objects: Record<string, Json>[]): boolean {
  if (keys.length > limits.fields || keys.some((key) => !/^_{0,2}[a-z][A-Za-z_]{0,30}\d?$/.test(key))) return true;
  const entries = objects.flatMap(Object.entries);
  return entries.length > 0 && entries.every(([key, value]) => isObject(value) && Object.values(value).includes(key));
}
