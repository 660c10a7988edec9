import { environmentSecrets, isCredential } from './credential-names.js';
import { credentialSpan, findCredentials } from './credentials.js';
import type { Place } from './json-text.js';
import { KnownValues } from './known-values.js';
import { withSignedLinks } from './links.js';
import { personalKinds, type RedactionOptions } from './options.js';
import { findPersonal } from './personal.js';
import { findSpans, joinOverlaps, type Span, spanOf } from './spans.js';

/** What to mask in one text, in order. `earlier` has the values that the task has masked so far. */
export type Finder = (text: string, place: Place, earlier: KnownValues) => Span[];

export function finderFor({ personal = false, patterns = [], secrets = [] }: RedactionOptions): Finder {
  const kinds = personal === true ? personalKinds : personal || [];
  const knownSecrets = new KnownValues([...secrets, ...environmentSecrets()]);
  const globalPatterns = patterns.map((pattern) => new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, '')}g`));
  const findByRules = (text: string, field: string): Span[] => {
    const spans = findCredentials(text).concat(knownSecrets.find(text), findPersonal(text, field, kinds));
    for (const pattern of globalPatterns)
      for (const match of text.matchAll(pattern)) spans.push(spanOf(match, { kind: 'SECRET', class: 'personal' }));
    return spans;
  };
  return (text, { field, isNumber }, earlier) => {
    // Field names skip the earlier values, or a password such as "content" would mask every field of that name.
    if (field === undefined && /^[A-Za-z_]*$/.test(text)) return findSpans(text, (name) => findByRules(name, ''));
    const spans = findSpans(text, (piece) =>
      withSignedLinks(piece, findByRules(piece, field ?? '').concat(earlier.find(piece))),
    );
    if (field && isCredential(field, text)) return joinOverlaps([credentialSpan(text, 0), ...spans]);
    // A number is masked whole, so that it can become a number again.
    return isNumber ? joinOverlaps(spans.map((span) => ({ ...span, start: 0, end: text.length }))) : spans;
  };
}
