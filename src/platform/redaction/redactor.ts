import type { Store } from '../store/store.js';
import { environmentSecrets, isCredential } from './credential-names.js';
import { credentialSpan, findCredentials } from './credentials.js';
import { KnownValues } from './known-values.js';
import { mapStrings } from './map-strings.js';
import { personalKinds, type RedactionOptions } from './options.js';
import { findPersonal } from './personal.js';
import { type MaskKind, placeholders, replaceSpans, type Span, spanOf } from './spans.js';
import { vaultOf } from './vault.js';

/** `mask` and `restore` return the very same object when nothing changes. */
export interface Redactor {
  /** Puts placeholders in place of sensitive values. A value has one placeholder throughout a root task. */
  mask<T>(value: T): Promise<T>;
  restore<T>(value: T): Promise<T>;
  /** Takes over another root task's placeholders, for a rerun. Call it before anything is masked. */
  copyFrom(root: string): Promise<void>;
}

type Finder = (text: string, field: string) => Span[];

function finderFor({ personal = false, patterns = [], secrets = [] }: RedactionOptions): Finder {
  const kinds = personal === true ? personalKinds : personal || [];
  const knownSecrets = new KnownValues([...secrets, ...environmentSecrets()]);
  const globalPatterns = patterns.map((pattern) => new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, '')}g`));
  return (text, field) => {
    const spans = findCredentials(text).concat(knownSecrets.find(text), findPersonal(text, field, kinds));
    for (const pattern of globalPatterns)
      for (const match of text.matchAll(pattern)) spans.push(spanOf(match, 'SECRET'));
    return spans;
  };
}

export function createRedactor(store: Store, root: string, options: RedactionOptions = {}): Redactor {
  let finder: Finder | undefined;
  return {
    async mask(value) {
      finder ??= finderFor(options);
      const find = finder;
      const vault = vaultOf(store.db, root);
      await vault.refresh();
      // Repeats until nothing is new: a value that is recognised by its context must be masked elsewhere too.
      for (;;) {
        const fresh = new Map<string, MaskKind>();
        const replace = (found: string, kind: MaskKind): string => {
          if (!vault.placeholderOf.has(found)) fresh.set(found, kind);
          return vault.placeholderOf.get(found) ?? found;
        };
        const masked = mapStrings(value, (text, field) => {
          // Field names skip the vault's values, or a password such as "content" would mask every field of that
          // name.
          if (field === undefined && /^[A-Za-z_]*$/.test(text))
            return replaceSpans(text, (name) => find(name, ''), replace);
          if (field && isCredential(field, text)) {
            const { start } = credentialSpan(text, 0);
            return text.slice(0, start) + replace(text.slice(start), 'SECRET');
          }
          return replaceSpans(text, (piece) => find(piece, field ?? '').concat(vault.known.find(piece)), replace);
        });
        if (fresh.size === 0) return masked;
        await vault.add(fresh);
      }
    },

    async restore(value) {
      const vault = vaultOf(store.db, root);
      await vault.refresh();
      if (vault.valueFor.size === 0) return value;
      return mapStrings(value, (text) => text.replace(placeholders, (name) => vault.valueFor.get(name) ?? name));
    },

    copyFrom: (other) => vaultOf(store.db, root).copyFrom(other),
  };
}
