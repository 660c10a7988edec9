import { asText, clip, isObject, type Json } from '../core/json.js';

const summaryChars = 240;

/** A few lines' worth of a result, made by rule. A short result is its own summary. */
export function summarise(value: Json): string {
  const text = asText(value);
  if (text.length <= summaryChars) return text;
  if (Array.isArray(value)) return clip(`list of ${value.length}, first: ${outline(value[0] ?? null)}`, summaryChars);
  return clip(outline(value), summaryChars);
}

/** An object's fields, each in short, because its first characters would often show only one of them. */
function outline(value: Json): string {
  if (!isObject(value)) return asText(value);
  const fields = Object.entries(value).slice(0, 40);
  return fields.map(([key, field]) => `${key}: ${inShort(field)}`).join(', ');
}

function inShort(value: Json): string {
  if (Array.isArray(value)) return `list of ${value.length}`;
  return isObject(value) ? '{…}' : clip(String(value), 60);
}
