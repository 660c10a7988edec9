export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** YAML's empty keys, and clients in other languages, give null for what is absent. */
export function withoutNulls(given: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null && value !== undefined));
}

/** JSON text with sorted keys, so that equal values hash alike. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, inner: unknown) =>
    isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

/** A value as a person or a model reads it: text as it is, anything else as JSON. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? null);
}

/** Cuts text to at most `length` characters, never inside a surrogate pair, and marks the cut. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** Closes foreign text with a full stop, so that a sentence can follow it. */
export function asSentence(text: string): string {
  return /[.!?…。！？]$/.test(text) ? text : `${text}.`;
}

export function mapValues<From, To>(
  fields: Record<string, From>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value, key)]));
}

/**
 * Visits a value and all that is in it, in the order of its JSON text. It doesn't recurse, so no depth overflows the
 * stack. `path` changes as the walk goes on, so a visitor that keeps it must copy it.
 */
export function walk(value: unknown, visit: (value: unknown, path: readonly string[]) => void): void {
  const path: string[] = [];
  const open: { keys?: string[]; members: unknown[]; next: number }[] = [];
  for (let inner = value; ; ) {
    visit(inner, path);
    if (Array.isArray(inner)) open.push({ members: inner, next: 0 });
    else if (isObject(inner)) open.push({ keys: Object.keys(inner), members: Object.values(inner), next: 0 });
    let holder = open.at(-1);
    for (; holder && holder.next === holder.members.length; holder = open.at(-1)) open.pop();
    if (!holder) return;
    while (path.length >= open.length) path.pop();
    path.push(holder.keys?.[holder.next] ?? String(holder.next));
    inner = holder.members[holder.next++];
  }
}

export type Leaf = string | number | boolean | null;

function isLeaf(value: unknown): value is Leaf {
  return typeof value !== 'object' || value === null;
}

export function leavesOf(value: unknown): { leaf: Leaf; path: string[] }[] {
  const leaves: { leaf: Leaf; path: string[] }[] = [];
  walk(value, (leaf, path) => isLeaf(leaf) && leaves.push({ leaf, path: [...path] }));
  return leaves;
}

/** Every text in a value, at any depth. Keys are left out. */
export function textsIn(value: unknown): string[] {
  const texts: string[] = [];
  walk(value, (inner) => typeof inner === 'string' && texts.push(inner));
  return texts;
}

/** Only a value that contains itself is deeper. */
const maxCopiedDepth = 10_000;

/** A copy in which each leaf is what `change` makes of it. */
export function mapLeaves(value: Json, change: (leaf: Leaf, path: readonly string[]) => Json): Json {
  /** By depth, the copies of the values that lead to the one being visited. */
  const copies: Json[] = [];
  walk(value, (inner, path) => {
    if (path.length > maxCopiedDepth) throw new RangeError('The value is nested too deeply, or contains itself.');
    const copy = isLeaf(inner) ? change(inner, path) : Array.isArray(inner) ? [] : {};
    copies[path.length] = copy;
    // Assigning to __proto__ would set the prototype.
    const field = { value: copy, enumerable: true, writable: true, configurable: true };
    if (path.length > 0) Object.defineProperty(copies[path.length - 1], path.at(-1) as string, field);
  });
  return copies[0] as Json;
}

export function mapTexts(value: Json, change: (text: string) => Json): Json {
  return mapLeaves(value, (leaf) => (typeof leaf === 'string' ? change(leaf) : leaf));
}

export function isDeeperThan(value: Json, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(inner, levels - 1));
}

/** What a schema has parsed, as JSON again: a Date and a BigInt become the text that they were read from. */
export function toJson(value: unknown): Json {
  return JSON.parse(
    JSON.stringify(value, (_key, inner) => (typeof inner === 'bigint' ? String(inner) : inner)) ?? 'null',
  );
}

// TypeScript never counts a value that is typed by an interface as a `JsonObject`. These types let users give one.

/** For a field of a declared type, where no type argument can be inferred. */
// biome-ignore lint/suspicious/noExplicitAny: only this index signature accepts an interface.
export type AnyObject = { [key: string]: any };

/** `T` with `never` in place of each part that JSON can't carry. Methods rule out a Date, a Map and a Promise. */
export type JsonParts<T> = T extends Json | undefined
  ? T
  : T extends bigint | symbol | ((...args: never) => unknown)
    ? never
    : { [Key in keyof T]: JsonParts<T[Key]> };

/** For a parameter, from which `T` is inferred. */
export type JsonLike<T> = Json | (T & JsonParts<T>);
export type JsonObjectLike<T> = JsonObject | (T & JsonParts<T> & object);
