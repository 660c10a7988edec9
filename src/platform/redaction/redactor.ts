import { limitHeapGrowth } from '../garbage.js';
import type { Store } from '../store/store.js';
import { environmentSecrets } from './credentials.js';
import { type Finder, finderFor } from './find-sensitive.js';
import { type Edit, type Editor, escapeJson, mapStringsInTurns } from './map-strings.js';
import type { RedactionOptions } from './options.js';
import { placeholdersIn, restoreWith } from './restore.js';
import { findSpans, placeholders, type Span, spanOf, stricter } from './spans.js';
import { type Finding, keyOf, type Masked, merged, originsOf, type Vault, vaultOf } from './vault.js';

/** Masking and restoring return the very same object when nothing changes. */
export interface Redactor {
  /** Puts placeholders in place of sensitive values, and keeps those that are there. They hold for a whole root task. */
  mask<T>(value: T): Promise<T>;
  /**
   * Masks a value that comes from outside, so that `restore` gives exactly it back. Text in it that looks like a
   * placeholder counts as one only if it is in `handed`: a tool may repeat what it was given. With `isSource`, the
   * value's fields are noted as where its secrets came from.
   */
  maskIncoming<T>(value: T, options?: { handed?: string[]; isSource?: boolean }): Promise<T>;
  /** Masks each text of a value whole, as strictly as the strictest placeholder of `source`, from which it was made. */
  conceal<T>(value: T, source: unknown): Promise<T>;
  /** Keeps values from getting the placeholders that the caller's own text seems to have. Call it before any masking. */
  reserve(value: unknown): Promise<void>;
  restore<T>(value: T): Promise<T>;
  /** `restore` for the placeholders that exist by now, for rules that cannot wait. */
  revealer(): Promise<<T>(value: T) => T>;
  /** What each placeholder stands for. */
  entries(): Promise<ReadonlyMap<string, Masked>>;
  /** Whether plain words could be the start of something to mask, as with a pattern or a secret that has spaces. */
  masksPhrases(): Promise<boolean>;
  /** Takes over another root task's placeholders, for a rerun. Call it before anything is masked. */
  copyFrom(root: string): Promise<void>;
}

export function createRedactor(store: Store, root: string, options: RedactionOptions = {}): Redactor {
  let made: Finder | undefined;
  const finder = (): Finder => {
    made ??= finderFor(options);
    return made;
  };
  const vault = (): Promise<Vault> => vaultOf(store.db, root).refresh();
  const entries: Redactor['entries'] = async () => (await vault()).byPlaceholder;
  const revealer: Redactor['revealer'] = async () => {
    const known = await entries();
    return (value) => (known.size === 0 ? value : restoreWith(value, ({ placeholder }) => known.get(placeholder)));
  };
  return {
    mask: async (value) => mask(value, await vault(), finder()),
    maskIncoming: async (value, { handed, isSource } = {}) =>
      mask(value, await vault(), finder(), { genuine: new Set(handed), isSource }),
    async conceal(value, source) {
      const known = await vault();
      const classes = placeholdersIn(source).map((name) => known.byPlaceholder.get(name)?.class ?? 'literal');
      const mark = { kind: 'SECRET', class: classes.reduce(stricter, 'literal') } as const;
      if (mark.class === 'literal') return value;
      return mask(value, known, (text, { field }) =>
        field === undefined ? [] : findSpans(text, (piece) => [{ ...mark, start: 0, end: piece.length }]),
      );
    },
    async reserve(value) {
      const texts = placeholdersIn(value);
      if (texts.length > 0) await mask(texts, await vault(), () => [], { genuine: new Set() });
    },
    restore: async (value) => (await revealer())(value),
    revealer,
    entries,
    async masksPhrases() {
      const { patterns = [], secrets = [] } = options;
      const values = [
        ...secrets,
        ...environmentSecrets(),
        ...[...(await entries()).values()].map(({ value }) => value),
      ];
      return patterns.length > 0 || values.some((value) => /^\p{L}[\p{L}'’,.]*\s/u.test(value));
    },
    copyFrom: (other) => vaultOf(store.db, root).copyFrom(other),
  };
}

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
