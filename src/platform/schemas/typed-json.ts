// Tools take and return values that JSON can't hold. These are stored as readable JSON, with their types beside it.
import type { Json, JsonObject } from '../../core/json.js';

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

export class TooLarge extends Error {}

/** As `JSON.stringify` reads a value before it looks at its type. */
function unwrap(value: unknown, key: string | number): unknown {
  const { toJSON } = value as { toJSON?: unknown };
  const own: unknown = typeof toJSON === 'function' ? toJSON.call(value, String(key)) : value;
  return own instanceof String || own instanceof Number || own instanceof Boolean ? own.valueOf() : own;
}

/**
 * Apart from the listed types and circles, `json` is what `JSON.stringify` and `JSON.parse` make of the value. It shares
 * the value's strings, so it takes little memory. Throws `TooLarge` once its text is sure to be over `maxChars`.
 */
export function toTypedJson(value: unknown, maxChars: number = Number.POSITIVE_INFINITY): TypedJson {
  const types: TypedJson['types'] = [];
  const enclosing: unknown[] = [];
  const path: (string | number)[] = [];
  let chars = 0;

  function copy(original: unknown, key: string | number): Json | undefined {
    const isPlain = typeof original === 'string' || typeof original === 'boolean' || Number.isFinite(original);
    if (isPlain || original == null) return write(original, key, original);
    const type = enclosing.includes(original) ? 'Circle' : codecNames.find((name) => codecs[name].is(original));
    if (!type) return write(unwrap(original, key), key, original);
    types.push([[...path, key].slice(1).map(String), type]);
    return type === 'Circle' ? null : write(codecs[type].encode(original as never), key, original);
  }

  function write(plain: unknown, key: string | number, original: unknown): Json | undefined {
    if (plain === undefined || typeof plain === 'function' || typeof plain === 'symbol') return undefined;
    chars += (typeof plain === 'string' ? plain.length : 0) + (typeof key === 'string' ? key.length : 0) + 2;
    if (chars > maxChars) throw new TooLarge();
    if (typeof plain === 'bigint') throw new TypeError('A toJSON method returned a BigInt');
    // JSON has no -0.
    if (typeof plain === 'number') return Number.isFinite(plain) ? plain + 0 : null;
    if (typeof plain !== 'object' || plain === null) return plain as Json;
    enclosing.push(original);
    path.push(key);
    const json = Array.isArray(plain)
      ? Array.from(plain, (item, index) => copy(item, index) ?? null)
      : copyFields(plain);
    enclosing.pop();
    path.pop();
    return json;
  }

  function copyFields(object: object): JsonObject {
    let fields: JsonObject = {};
    for (const name of Object.keys(object)) {
      const field = copy(object[name as keyof object], name);
      if (field === undefined) continue;
      // Assigning to __proto__ would set the prototype.
      if (name === '__proto__') fields = { ...fields, [name]: field };
      else fields[name] = field;
    }
    return fields;
  }

  return { json: copy(value, '') ?? null, types };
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
