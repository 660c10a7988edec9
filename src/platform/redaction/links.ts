// A signed link is made to be passed on, though parts of it look like credentials, or are the signer's own.
import type { Span } from './spans.js';

const links = /https?:\\?\/\\?\/(?:[^\s"'<>\\]|\\\/|\\u0026){1,20000}/gi;
const signature = /(?:[?&;]|u0026)(?:(?:x-amz-|x-goog-|x-oss-|q-)?signature|sig)=/i;
/** The parameters in which a signer names itself. */
const signerParameter = /(?:-credential|security-token|accesskeyid|accessid|q-ak)=$/i;

export function isLink(text: string): boolean {
  return /^https?:\/\/\S+$/i.test(text);
}

/** Turns the spans that a signed link needs into guesses, which are restored. */
export function withSignedLinks(text: string, spans: Span[]): Span[] {
  const strict = spans.filter((span) => span.class !== 'guessed').sort((a, b) => a.start - b.start);
  if (strict.length === 0) return spans;
  const parts = new Set<Span>();
  let next = 0;
  for (const { 0: link, index } of text.matchAll(links)) {
    const isSigned = signature.test(link);
    const hostEnd = index + (/\/\\?\/[^/?#]*/.exec(link)?.[0].length ?? 0) + link.indexOf('/');
    for (let span = strict[next]; span && span.start < index + link.length; span = strict[++next]) {
      if (span.start < hostEnd || span.end > index + link.length) continue;
      const before = text.slice(Math.max(0, span.start - 20), span.start);
      // A JWT carries its own signature.
      const isJwt = text.startsWith('eyJ', span.start) && /(?:[=/#]|%3D|%2F)$/i.test(before);
      if (span.certain ? isSigned && signerParameter.test(before) : isSigned || isJwt) parts.add(span);
    }
  }
  return spans.map((span) => (parts.has(span) ? { ...span, class: 'guessed', inLink: true } : span));
}
