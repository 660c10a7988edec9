import { limitHeapGrowth } from '../garbage.js';
import type { Finder } from './find-sensitive.js';
import { type Edit, type Editor, escapeJson } from './json-text.js';
import { mapStringsInTurns } from './map-strings.js';
import { originsOf } from './origins.js';
import { placeholders, type Span, spanOf } from './spans.js';
import { type Finding, keyOf, merged, type Vault } from './vault.js';

function withLookAlikes(text: string, spans: Span[], genuine: ReadonlySet<string>): Span[] {
  if (!text.includes('[')) return spans;
  return [...text.matchAll(placeholders)]
    .filter((match) => !genuine.has(match[0]))
    .map((match) => spanOf(match, { kind: 'SECRET', class: 'literal' }))
    .concat(spans)
    .sort((a, b) => a.start - b.start);
}

interface MaskOptions {
  /** With this, whatever else in the value looks like a placeholder is only text. */
  genuine?: ReadonlySet<string>;
  /** The value's fields are where its secrets come from. In a call or a log entry they are only where they went. */
  isSource?: boolean;
}

export async function mask<T>(
  value: T,
  vault: Vault,
  find: Finder,
  { genuine, isSource }: MaskOptions = {},
): Promise<T> {
  const news = new Map<string, Finding>();
  const placeholderOf = (found: Finding): string | undefined => {
    const key = keyOf(found);
    const known = vault.byKey.get(key);
    const told = known && !isSource ? { ...found, origins: [] } : found;
    if (!known || merged(known, told) !== known) news.set(key, merged(news.get(key) ?? told, told));
    return known?.placeholder;
  };

  const editor: Editor = (text, place) => {
    const sensitive = find(text, place, vault.known);
    const spans = genuine ? withLookAlikes(text, sensitive, genuine) : sensitive;
    return spans.map((span): Edit => {
      const { start, end, kind } = span;
      const real = text.slice(start, end);
      const found = { value: real, kind, class: span.class, inLink: span.inLink };
      const origins = originsOf(text, span, place.field);
      const write: Edit['write'] = (source, depth) => {
        const spelling = source === escapeJson(real, depth) ? undefined : source;
        return placeholderOf({ ...found, origins, spelling, isNumber: place.isNumber || undefined }) ?? source;
      };
      return { start, end, write };
    });
  };

  // Repeats until nothing is new: a value that is recognised by its context must be masked elsewhere too.
  for (const onTurn = limitHeapGrowth(); ; ) {
    const masked = await mapStringsInTurns(value, editor, { masking: true, onTurn });
    if (news.size === 0) return masked;
    await vault.add([...news.values()]);
    news.clear();
  }
}
