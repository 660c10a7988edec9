// Where a masked value came from. Names are kept as digests, because a name may itself be long or secret.
import { LRUCache } from 'lru-cache';
import { digest } from '../digest.js';
import { credentialSpan } from './credentials.js';
import { isLink } from './find-sensitive.js';
import { placeholders, type Span } from './spans.js';

const originOf = (...parts: string[]): string => digest(...parts).slice(0, 16);
/** A list of records repeats the same few fields. */
const fieldOrigins = new LRUCache<string, string>({ max: 1_000, memoMethod: (field) => originOf(field) });

/** The field that the stretch fills, or the field and link of which it is a part. */
function originsInField(text: string, { start, end }: Pick<Span, 'start' | 'end'>, field?: string): string[] {
  if (!field) return [];
  if (end === text.length && (start === 0 || start === credentialSpan(text, 0).start))
    return [fieldOrigins.memo(field)];
  return text.length <= 20_000 && isLink(text) ? [originOf(field, text)] : [];
}

export function originsOf(text: string, span: Span, field?: string): string[] {
  return [...originsInField(text, span, field), ...(span.name ? [originOf(span.name)] : [])];
}

/** Whether the placeholder fills a field of the name that its value came from, alone or in its unchanged link. */
export function staysInItsField(
  placeholder: string,
  text: string,
  field: string | undefined,
  entries: ReadonlyMap<string, { value: string; origins: string[] }>,
): boolean {
  if (!field) return false;
  const { origins = [] } = entries.get(placeholder) ?? {};
  if (text.slice(credentialSpan(text, 0).start) === placeholder) return origins.includes(originOf(field));
  if (!isLink(text)) return false;
  const link = text.replace(placeholders, (name) => entries.get(name)?.value ?? name);
  return origins.includes(originOf(field, link));
}
