import { userInfo } from 'node:os';
import { YnuoError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import { parseExactJson } from '../../core/numerals.js';
import { quote, suggest } from '../../core/suggest.js';

/** The JSON types that a schema allows, or none where it doesn't say. */
function typesOf(schema: unknown): string[] {
  if (!isObject(schema)) return [];
  if (schema.type) return [schema.type].flat().map(String);
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => typeof value);
  if ('const' in schema) return [typeof schema.const];
  const choices = schema.anyOf ?? schema.oneOf;
  return Array.isArray(choices) ? choices.flatMap(typesOf) : [];
}

/** Reads a typed value: as its schema says, else as JSON where nothing is lost by that, else as text. */
export function readValue(text: string, schema?: unknown): Json {
  const types = typesOf(schema);
  if (types.length > 0 && types.every((type) => type === 'string' || type === 'null')) return text;
  const value = parseExactJson(text);
  if (value === undefined) return text;
  if (typeof value !== 'number') return value;
  // "1.10" and "1e5" may be a version and a code. Only a schema can say that they are numbers.
  const wantsNumber = types.includes('number') || types.includes('integer');
  return wantsNumber || (String(value) === text && !types.includes('string')) ? value : text;
}

/** Splits the values of a repeatable `name=value` option. */
export function readPairs(option: string, pairs: string[]): [name: string, text: string][] {
  const seen = new Set<string>();
  return pairs.map((pair) => {
    const split = pair.indexOf('=');
    if (split < 1) throw new YnuoError('bad_usage', `${option} takes name=value, not "${pair}".`);
    const name = pair.slice(0, split);
    if (seen.has(name)) {
      const remedy = option === '--label' ? 'A label has one value.' : `Give a list as JSON: ${name}='["a","b"]'`;
      throw new YnuoError('bad_usage', `${option} names "${name}" twice. ${remedy}`);
    }
    seen.add(name);
    return [name, pair.slice(split + 1)];
  });
}

export function readLabels(pairs?: string[]): Record<string, string> | undefined {
  return pairs && Object.fromEntries(readPairs('--label', pairs));
}

export function checkCount(option: string, value: number | undefined, max = Number.POSITIVE_INFINITY): void {
  if (value === undefined || (Number.isInteger(value) && value >= 1 && value <= max)) return;
  throw new YnuoError('bad_usage', `${option} takes a whole number from 1${Number.isFinite(max) ? ` to ${max}` : ''}.`);
}

export function checkAction(command: string, action: string, actions: string[]): void {
  if (actions.includes(action)) return;
  throw new YnuoError('bad_usage', `"ynuo ${command}" has no action ${quote(action)}.${suggest(action, actions)}`);
}

export function currentUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user ID that has no name.
    return `uid ${process.getuid?.()}`;
  }
}
