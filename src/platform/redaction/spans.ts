export type MaskKind = 'SECRET' | 'EMAIL' | 'PHONE' | 'CARD';

/**
 * Why a value was masked, which decides who gets it back. Where several reasons hold, the last of them counts.
 * - `literal`: it is no secret, but text that looks like a placeholder.
 * - `guessed`: its field's name or its place in a link suggests a secret.
 * - `personal`: `redact.personal` or `redact.patterns` matched it.
 * - `unclassed`: it was stored in format 1, which kept no reason.
 * - `known`: it is in the environment or `redact.secrets`, a private key, or of a well-known format.
 */
const maskClasses = ['literal', 'guessed', 'personal', 'unclassed', 'known'] as const;
export type MaskClass = (typeof maskClasses)[number];

export function stricter(a: MaskClass, b: MaskClass): MaskClass {
  return maskClasses.indexOf(a) < maskClasses.indexOf(b) ? b : a;
}

export interface Mark {
  kind: MaskKind;
  class: MaskClass;
  /** It holds a private key or one of the worker's own credentials, and doesn't merely look like one. */
  certain?: boolean;
}

/** A shorter value occurs in ordinary text by chance, so it is masked only where its context identifies it. */
export const minSecretLength = 6;

export const guessed: Mark = { kind: 'SECRET', class: 'guessed' };
export const certain: Mark = { kind: 'SECRET', class: 'known', certain: true };

/** A stretch of text to mask. */
export interface Span extends Mark {
  start: number;
  end: number;
  /** The name that the text gives it, as in `name=value`. */
  name?: string;
  /** It holds a part of a signed link that elsewhere would be masked more strictly. */
  inLink?: boolean;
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
export function spanOf(match: RegExpExecArray, mark: Mark, length: number = match[0].length): Span {
  const end = match.index + match[0].length;
  return { ...mark, start: end - length, end };
}

export function joinOverlaps(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = joined.at(-1);
    if (last && span.start < last.end) {
      if (span.start === last.start && span.end === last.end) last.name ??= span.name;
      last.end = Math.max(last.end, span.end);
      last.class = stricter(last.class, span.class);
      last.inLink ||= span.inLink;
    } else if (span.end > span.start) joined.push(span);
  }
  return joined;
}

/** What `find` finds, in order and without overlaps. It never sees the placeholders in the text, so they stay whole. */
export function findSpans(text: string, find: (piece: string) => Span[]): Span[] {
  const found: Span[] = [];
  // The text between two spans has new word boundaries. Searching it again makes masking idempotent.
  const search = (from: number, to: number, searches = 4): void => {
    const spans = searches > 0 ? joinOverlaps(find(text.slice(from, to))) : [];
    if (spans.length === 0) return;
    let done = from;
    for (const span of spans) {
      search(done, from + span.start, searches - 1);
      found.push({ ...span, start: from + span.start, end: from + span.end });
      done = from + span.end;
    }
    search(done, to, searches - 1);
  };
  let done = 0;
  for (const match of text.includes('[') ? text.matchAll(placeholders) : []) {
    search(done, match.index);
    done = match.index + match[0].length;
  }
  search(done, text.length);
  return found;
}

/** `ranges` are in order and don't overlap. */
export function replaceRanges<R extends { start: number; end: number }>(
  text: string,
  ranges: R[],
  replace: (range: R) => string,
): string {
  let result = '';
  let done = 0;
  for (const range of ranges) {
    result += text.slice(done, range.start) + replace(range);
    done = range.end;
  }
  return result + text.slice(done);
}
