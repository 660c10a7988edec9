import { credentialSpan, environmentSecrets, findCredentials, isCredential } from './credentials.js';
import { KnownValues } from './known-values.js';
import type { Place } from './map-strings.js';
import { type PersonalKind, personalKinds, type RedactionOptions } from './options.js';
import { findSpans, joinOverlaps, type Mark, type MaskKind, matches, type Span, spanOf } from './spans.js';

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

// A signed link is made to be passed on, though parts of it look like credentials, or are the signer's own.

const links = /https?:\\?\/\\?\/(?:[^\s"'<>\\]|\\\/|\\u0026){1,20000}/gi;
const signature = /(?:[?&;]|u0026)(?:(?:x-amz-|x-goog-|x-oss-|q-)?signature|sig)=/i;
/** The parameters in which a signer names itself. */
const signerParameter = /(?:-credential|security-token|accesskeyid|accessid|q-ak)=$/i;

export function isLink(text: string): boolean {
  return /^https?:\/\/\S+$/i.test(text);
}

/** Turns the spans that a signed link needs into guesses, which are restored. */
function withSignedLinks(text: string, spans: Span[]): Span[] {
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

const domain = /@[A-Za-z\d-]{1,63}(?:\.[A-Za-z\d-]{1,63}){0,8}\.[A-Za-z]{2,24}(?![A-Za-z\d])/g;
const imageName = /\.(?:png|jpe?g|gif|svg|webp)$/i;

// Digits count as a phone number by their form, since order numbers and timestamps are runs of digits too.
const phoneForms = [
  /\+[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d(?:[ .-]?\d){6,11}/,
  /(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[ .-]\d{4}/,
  /(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}/,
  /0\d{2,3}-\d{7,8}|0\d{2,3} \d{3,4} \d{4}/,
];
const withBoundaries = (source: string): RegExp =>
  new RegExp(`(?=[\\d+(])(?:(?<![\\w#$€£¥+-]|\\d\\.)|(?<=\\\\[nrt]))(?:${source})(?!\\w|[.-]\\d)`, 'g');
const phone = withBoundaries(phoneForms.map((form) => form.source).join('|'));
const card = withBoundaries(/[2-6]\d{3}(?:\d{10,15}|([ -])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{4}(\1\d{3})?))/.source);
const phoneName = /(?:phone|mobile|\btel|\bfax|电话|手机)(?:[_ ]?(?:number|no)|号码?)?$/i;
const idName =
  /(?:(?:\b|_)(?:id|ids|sku|isbn|imei)|order|tracking|invoice|订单|单号|编号)(?:[_ ]?(?:id|number|no)|号)?["'\s:=：.]{0,5}$/i;

const personal = (kind: MaskKind): Mark => ({ kind, class: 'personal' });

function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, '')].reverse().map(Number);
  const total = digits.reduce(
    (sum, digit, index) => sum + (index % 2 ? ((digit * 2) % 10) + Number(digit > 4) : digit),
    0,
  );
  return total % 10 === 0;
}

function findEmails(text: string): Span[] {
  const spans: Span[] = [];
  for (const match of matches(domain, text)) {
    let start = match.index;
    while (match.index - start < 64 && /[\w.%+-]/.test(text.charAt(start - 1))) start -= 1;
    if (text.charAt(start - 1) === '\\') start += 1;
    // In postgres://user:password@host, the password and the host are no address.
    if (/:\/\/[\w.%-]*:[^\s/,]*$/.test(text.slice(Math.max(0, start - 100), start))) continue;
    if (start < match.index && !imageName.test(match[0])) spans.push({ ...spanOf(match, personal('EMAIL')), start });
  }
  return spans;
}

function isLabelledAsId(text: string, index: number, field: string): boolean {
  const label = index === 0 ? field.slice(-30) : text.slice(Math.max(0, index - 30), index);
  return idName.test(label.replace(/([a-z])([A-Z])/g, '$1_$2'));
}

function findPhones(text: string, field: string): Span[] {
  if (/^[\d+(][\d ().-]{5,20}\d$/.test(text) && phoneName.test(field))
    return [{ ...personal('PHONE'), start: 0, end: text.length }];
  return [...matches(phone, text)]
    .filter((match) => !/^\+\d+\.\d+$/.test(match[0]) && !isLabelledAsId(text, match.index, field))
    .map((match) => spanOf(match, personal('PHONE')));
}

function findCards(text: string, field: string): Span[] {
  return [...matches(card, text)].flatMap((match) => {
    // The last three digits may be part of a long number, or the security code behind a usual one.
    const isCard = passesLuhn(match[0]) || (match[2] !== undefined && passesLuhn(match[0].slice(0, -4)));
    return isCard && !isLabelledAsId(text, match.index, field) ? [spanOf(match, personal('CARD'))] : [];
  });
}

const finders = { email: findEmails, phone: findPhones, card: findCards };

/** `field` is the name of the field that holds the text, if any. */
function findPersonal(text: string, field: string, kinds: readonly PersonalKind[]): Span[] {
  return kinds.length > 0 && /@|\d(?:[ ().-]{0,2}\d){6}/.test(text)
    ? kinds.flatMap((kind) => finders[kind](text, field))
    : [];
}
