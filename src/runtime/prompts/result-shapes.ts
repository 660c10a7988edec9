// For tools with no `output` schema, the planner is shown the names and types of what they have returned on this worker.
// Even a field's name may be data, so a task sees only what the tasks of its own principal and context were given.

import { LRUCache } from 'lru-cache';
import { clip, isObject, type Json, type JsonObject } from '../../core/json.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import type { Tool } from '../../define/tools/tool.js';
import { digest } from '../../platform/digest.js';
import { fence } from '../../platform/model/messages.js';
import { countTokens } from '../../platform/model/tokens.js';
import { windowFor } from '../models/ask-model.js';
import type { TaskContext } from '../task-context.js';

/** All that has been seen at one place in a tool's results. It holds no value. */
interface Shape {
  types: Set<string>;
  items?: Shape;
  /** The values of an object whose keys are data. */
  values?: Shape;
  fields?: Map<string, Shape>;
}

const limits = { depth: 8, fields: 60, samples: 20, nodes: 2_000, chars: 3_000, tokens: 3_000, shapes: 5_000 };

const shapesByAgent = new WeakMap<object, LRUCache<string, Shape>>();

const emptyShape = (): Shape => ({ types: new Set() });

function ownerOf({ record: { principal, context } }: TaskContext): string {
  return digest(principal?.id, context);
}

export function rememberShape(task: TaskContext, tool: Tool, result: Json): void {
  if (tool.output || task.isDryRun) return;
  const shapes = shapesByAgent.get(task.agent.tools) ?? new LRUCache<string, Shape>({ max: limits.shapes });
  const key = ownerOf(task) + tool.name;
  const shape = shapes.get(key) ?? emptyShape();
  shapesByAgent.set(task.agent.tools, shapes.set(key, shape));
  addValue(shape, result, { nodes: limits.nodes });
}

export function forgetShapes(agents: Iterable<LoadedAgent>): void {
  for (const { tools } of agents) shapesByAgent.delete(tools);
}

/** A tool whose result the prompt has, or has had, needs no shape. */
export function describeResultShapes(task: TaskContext, seen: string[] = []): string | undefined {
  // This is added to a prompt that is already fitted, so it takes a part of the reserve.
  let room = Math.min(limits.tokens, windowFor(task, 'planner').reserve / 5);
  const owner = ownerOf(task);
  const earlier: [name: string, fields: string[]][] = [];
  const lines = task.offeredTools().flatMap(({ name }) => {
    const shape = shapesByAgent.get(task.agent.tools)?.get(owner + name);
    if (!shape || seen.includes(name) || task.record.history?.some((turn) => hasResultOf(name, turn))) return [];
    // Several tools often return the same record, some with a field more.
    const fields = shape.types.size === 0 && !shape.items && !shape.values ? [...(shape.fields?.keys() ?? [])] : [];
    const [like, shared = []] =
      earlier.find(([, other]) => other.length > 3 && other.every((field) => fields.includes(field))) ?? [];
    const more = fieldsOf(shape).filter((_, at) => !shared.includes(fields[at] ?? ''));
    const line = `${name}: ${like ? `like ${like}${more.length > 0 ? `, and {${more.join(', ')}}` : ''}` : clip(describe(shape), limits.chars)}`;
    if (countTokens(line) > room) return [];
    room -= countTokens(line);
    earlier.push([name, fields]);
    return [line];
  });
  return lines.length > 0 ? fence('What tools have returned before', lines.join('\n')) : undefined;
}

function hasResultOf(tool: string, turn: string): boolean {
  return turn.split('\n').some((line) => line.startsWith(`Tool ${tool} `) && line.includes('} returned '));
}

function addValue(shape: Shape, value: Json, walk: { nodes: number }, depth = 0): void {
  if (depth > limits.depth || walk.nodes-- <= 0) return;
  const addAll = (inner: Shape = emptyShape(), values: Json[]): Shape => {
    for (const each of values.slice(0, limits.samples)) addValue(inner, each, walk, depth + 1);
    return inner;
  };
  if (Array.isArray(value)) shape.items = addAll(shape.items, value);
  else if (!isObject(value)) shape.types.add(value === null ? 'null' : typeof value);
  else if (shape.values || hasDataKeys(value, shape)) {
    shape.values = addAll(shape.values, Object.values(value));
    shape.fields = undefined;
  } else {
    shape.fields ??= new Map();
    for (const [name, inner] of Object.entries(value)) shape.fields.set(name, addAll(shape.fields.get(name), [inner]));
  }
}

/** Keys count as data unless they look like a programmer's names, and also where each one's value repeats it. */
function hasDataKeys(object: JsonObject, { fields }: Shape): boolean {
  const keys = Object.keys(object);
  if (new Set([...keys, ...(fields?.keys() ?? [])]).size > limits.fields) return true;
  if (keys.some((key) => !/^_{0,2}[a-z][A-Za-z_]{0,30}\d?$/.test(key))) return true;
  return keys.length > 0 && keys.every((key) => isObject(object[key]) && Object.values(object[key]).includes(key));
}

function fieldsOf({ fields }: Shape): string[] {
  return [...(fields ?? [])].map(([name, field]) => `${name}: ${describe(field)}`);
}

function describe(shape: Shape): string {
  const { types, items, values, fields } = shape;
  const named = fieldsOf(shape);
  const all = [
    ...types,
    items && `Array<${describe(items)}>`,
    values && `Record<string, ${describe(values)}>`,
    fields && `{${named.join(', ')}}`,
  ];
  return all.filter(Boolean).join(' | ') || 'any';
}
