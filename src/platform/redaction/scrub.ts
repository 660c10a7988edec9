import { environmentSecrets, findCredentials } from './credentials.js';
import { KnownValues } from './known-values.js';
import { findSpans, replaceRanges } from './spans.js';

/** Blanks credentials for good, in errors and logs that belong to no task. */
export function scrub(text: string): string {
  const knownSecrets = new KnownValues(environmentSecrets());
  const spans = findSpans(text, (piece) => findCredentials(piece).concat(knownSecrets.find(piece)));
  return replaceRanges(text, spans, () => '[REDACTED]');
}
