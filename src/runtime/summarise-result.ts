import { asText, clip, isObject, type Json } from '../core/json.js';

const maxSummaryChars = 240;

/** A short summary of a result, made without a model. A short result is its own summary. */
export function summariseResult(value: Json): string {
  const text = asText(value);
  if (text.length <= maxSummaryChars) return text;
  if (Array.isArray(value))
    return clip(`list of ${value.length}, first: ${outline(value[0] ?? null)}`, maxSummaryChars);
  return clip(outline(value), maxSummaryChars);
}

/** Lists an object's fields briefly, because the start of its JSON would often show only the first one. */
function outline(value: Json): string {
  if (!isObject(value)) return asText(value);
  const fields = Object.entries(value).slice(0, 40);
  return fields.map(([key, field]) => `${key}: ${briefly(field)}`).join(', ');
}

function briefly(value: Json): string {
  if (Array.isArray(value)) return `list of ${value.length}`;
  return isObject(value) ? '{…}' : clip(String(value), 60);
}
