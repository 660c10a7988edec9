import { YnuoError } from '../../core/errors.js';

/** `field` names the field that holds the text or its list. It is absent where the text is itself a field's name. */
type TextMapper = (text: string, field?: string) => string;

const maxDepth = 1_000;
/** Smaller numbers are neither phone nor card numbers. */
const longNumber = /^\d{7,}$/;

function isJsonText(text: string): boolean {
  if (!/^\s*(?:\{\s*"|\[\s*["{[\d])/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function endOfString(json: string, start: number): number {
  let index = start + 1;
  while (json[index] !== '"') index += json[index] === '\\' ? 2 : 1;
  return index + 1;
}

/** Maps the strings inside JSON text one by one, so that it stays valid and keeps its layout and big numbers. */
function mapJsonText(json: string, map: TextMapper): string {
  const token = /["{}]|-?\d[\d.eE+-]*/g;
  const colon = /\s*:/y;
  const fields = [''];
  let result = '';
  let done = 0;
  for (let match = token.exec(json); match; match = token.exec(json)) {
    let [text] = match;
    if (text === '{') fields.push('');
    if (text === '}') fields.pop();
    const isString = text === '"';
    if (!isString && !longNumber.test(text)) continue;
    if (isString) {
      token.lastIndex = endOfString(json, match.index);
      text = json.slice(match.index + 1, token.lastIndex - 1);
      if (text.includes('\\')) text = JSON.parse(`"${text}"`);
    }
    colon.lastIndex = token.lastIndex;
    const isName = colon.test(json);
    if (isName) fields[fields.length - 1] = text;
    const mapped = isName ? map(text) : mapText(text, fields.at(-1) ?? '', map);
    if (mapped === text) continue;
    result += json.slice(done, match.index) + JSON.stringify(mapped);
    done = token.lastIndex;
  }
  return done === 0 ? json : result + json.slice(done);
}

function mapText(text: string, field: string, map: TextMapper): string {
  return isJsonText(text) ? mapJsonText(text, map) : map(text, field);
}

function mapObject(object: Record<string, unknown>, map: TextMapper, depth: number): unknown {
  let changed = false;
  const entries = Object.keys(object).map((key) => {
    // Headers and variables often come as { name, value }.
    const field = key === 'value' && typeof object.name === 'string' ? object.name : key;
    const entry = [map(key), mapValue(object[key], field, map, depth + 1)] as const;
    changed ||= entry[0] !== key || !Object.is(entry[1], object[key]);
    return entry;
  });
  return changed ? Object.fromEntries(entries) : object;
}

function mapValue(value: unknown, field: string, map: TextMapper, depth: number): unknown {
  if (typeof value === 'string') return mapText(value, field, map);
  if (typeof value === 'number' && value >= 1e6 && longNumber.test(String(value))) {
    const mapped = map(String(value), field);
    return mapped === String(value) ? value : mapped;
  }
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (depth > maxDepth) {
    throw new YnuoError('too_deep', `A value is nested over ${maxDepth} deep, or contains itself. Flatten it.`);
  }
  if (Array.isArray(value)) {
    const items = value.map((item) => mapValue(item, field, map, depth + 1));
    return items.some((item, index) => !Object.is(item, value[index])) ? items : value;
  }
  if (!('toJSON' in value) || typeof value.toJSON !== 'function') {
    return mapObject(value as Record<string, unknown>, map, depth);
  }
  const json: unknown = value.toJSON();
  const mapped = mapValue(json, field, map, depth + 1);
  return mapped === json ? value : mapped;
}

/** Maps every string of a value, names of fields too. What does not change is shared, not copied. */
export function mapStrings<T>(value: T, map: TextMapper): T {
  // Field names are cached, because a list of records repeats the same few.
  const names = new Map<string, string>();
  const mapOnce: TextMapper = (text, field) => {
    if (field !== undefined) return map(text, field);
    if (!names.has(text)) names.set(text, map(text));
    return names.get(text) as string;
  };
  return mapValue(value, '', mapOnce, 0) as T;
}
