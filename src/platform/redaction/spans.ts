export type MaskKind = 'SECRET' | 'EMAIL' | 'PHONE' | 'CARD';

/** A stretch of text to mask. */
export interface Span {
  start: number;
  end: number;
  kind: MaskKind;
}

export const placeholders = /\[(?:SECRET|EMAIL|PHONE|CARD)_\d{1,9}\]/g;

export function hasPlaceholder(text: string): boolean {
  return text.search(placeholders) >= 0;
}

/** Unlike `matchAll`, this does not copy the expression, which counts when a result has a million short strings. */
export function* matches(pattern: RegExp, text: string): Generator<RegExpExecArray> {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) yield match;
}

/** The span of a match's last `length` characters. */
export function spanOf(match: RegExpExecArray, kind: MaskKind, length: number = match[0].length): Span {
  const end = match.index + match[0].length;
  return { start: end - length, end, kind };
}

function joinOverlaps(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = joined.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else if (span.end > span.start) joined.push(span);
  }
  return joined;
}

/** Replaces what `find` finds. It never sees the placeholders that are already there, so they stay whole. */
export function replaceSpans(
  text: string,
  find: (piece: string) => Span[],
  replace: (value: string, kind: MaskKind) => string,
): string {
  // The text between two spans has new word boundaries. Searching it again makes masking idempotent.
  const replaceIn = (piece: string, searches = 4): string => {
    const spans = searches > 0 ? joinOverlaps(find(piece)) : [];
    if (spans.length === 0) return piece;
    let result = '';
    let done = 0;
    for (const { start, end, kind } of spans) {
      result += replaceIn(piece.slice(done, start), searches - 1) + replace(piece.slice(start, end), kind);
      done = end;
    }
    return result + replaceIn(piece.slice(done), searches - 1);
  };
  if (!text.includes('[')) return replaceIn(text);
  const kept = text.match(placeholders) ?? [];
  return text
    .split(placeholders)
    .map((piece, index) => replaceIn(piece) + (kept[index] ?? ''))
    .join('');
}
