// Tools take and return values that JSON can't hold. These are stored as readable JSON, with their types beside it.
import type { Json } from '../../core/json.js';

export interface TypedJson {
  json: Json;
  types: [path: string[], type: TypeName][];
}

interface Codec<T> {
  is(value: unknown): boolean;
  encode(value: T): unknown;
  decode(json: never): T;
}

const codec = <T>(definition: Codec<T>): Codec<T> => definition;

const codecs = {
  BigInt: codec<bigint>({ is: (value) => typeof value === 'bigint', encode: String, decode: BigInt }),
  Number: codec<number>({
    is: (value) => typeof value === 'number' && !Number.isFinite(value),
    encode: String,
    decode: Number,
  }),
  Date: codec<Date>({
    is: (value) => value instanceof Date,
    encode: (date) => date.toJSON(),
    decode: (text: string | null) => new Date(text ?? Number.NaN),
  }),
  URL: codec<URL>({ is: (value) => value instanceof URL, encode: String, decode: (text) => new URL(text) }),
  Map: codec<Map<unknown, unknown>>({
    is: (value) => value instanceof Map,
    encode: (map) => [...map],
    decode: (entries: [unknown, unknown][]) => new Map(entries),
  }),
  Set: codec<Set<unknown>>({
    is: (value) => value instanceof Set,
    encode: (set) => [...set],
    decode: (items) => new Set(items),
  }),
  Buffer: codec<Uint8Array>({
    is: (value) => value instanceof Buffer,
    encode: (bytes) => ({ type: 'Buffer', data: [...bytes] }),
    decode: ({ data }: { data: number[] }) => Buffer.from(data),
  }),
};

/** `Circle` marks a reference to an enclosing object, which is stored as null and stays so. */
export type TypeName = keyof typeof codecs | 'Circle';

const codecNames = Object.keys(codecs) as (keyof typeof codecs)[];

/** Apart from the listed types and circles, `json` is what `JSON.stringify` makes of the value. */
export function toTypedJson(value: unknown): TypedJson & { bytes: number } {
  const types: TypedJson['types'] = [];
  const enclosing: { original: unknown; written: unknown; key: string }[] = [];
  function replace(this: Record<string, unknown>, key: string, inner: unknown): unknown {
    const original = this[key];
    if (typeof original === 'string' || Number.isFinite(original) || original == null) return inner;
    while (enclosing.length > 0 && enclosing.at(-1)?.written !== this) enclosing.pop();
    const isCircle = enclosing.some((outer) => outer.original === original);
    const type = isCircle ? 'Circle' : codecNames.find((name) => codecs[name].is(original));
    if (type) types.push([[...enclosing.map((outer) => outer.key), key].slice(1), type]);
    if (type === 'Circle') return null;
    const written = type ? codecs[type].encode(original as never) : inner;
    if (typeof written === 'object' && written !== null) enclosing.push({ original, written, key });
    return written;
  }
  const text = JSON.stringify(value, replace) ?? 'null';
  return { json: JSON.parse(text), types, bytes: Buffer.byteLength(text) };
}

/** Returns a new value each time, which the caller may change. */
export function fromTypedJson({ json, types }: TypedJson): unknown {
  const root: Record<string, unknown> = { '': structuredClone(json) };
  // Inner values first, while the maps and sets that hold them are still lists.
  for (const [path, type] of types.toReversed()) {
    const keys = ['', ...path];
    const last = keys.pop() as string;
    const holder = keys.reduce((outer, key) => outer[key] as Record<string, unknown>, root);
    if (type !== 'Circle') holder[last] = codecs[type].decode(holder[last] as never);
  }
  return root[''];
}
