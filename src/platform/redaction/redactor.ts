import type { Store } from '../store/store.js';
import { environmentSecrets } from './credential-names.js';
import { type Finder, finderFor } from './find-sensitive.js';
import { mask } from './mask.js';
import type { RedactionOptions } from './options.js';
import { placeholdersIn, restoreWith } from './restore.js';
import { findSpans, stricter } from './spans.js';
import { type Masked, type Vault, vaultOf } from './vault.js';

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
