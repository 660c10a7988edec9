import { clip, type Json } from '../../core/json.js';
import { lettersOf } from '../../runtime/prompts/sections.js';

/** What a result states that can be looked up by rule. */
interface Claims {
  figures: string[];
  quotations: string[];
  links: string[];
}

const maxShown = 30;
const maxQuotations = 200;
const linkPattern = /https?:\/\/[^\s<>"'`()[\]{}|，。；、！？（）「」“”]+/gi;
const figurePattern = /(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?( ?%)?/g;
const quotationPattern = /"([^"\n]{1,400})"|“([^“”\n]{1,400})”|「([^「」\n]{1,400})」|『([^『』\n]{1,400})』/g;
const listNumbering = /^[ \t>#*-]{0,12}[(（]?\d{1,3}(?:[.)](?!\d)|[、）．])|\[\^?\d{1,3}\]/gm;

/** The figures, quotations and links of a result that are in none of the sources. */
export function unsupportedClaims(result: Json, sources: Json[]): Claims {
  const text = plainText(result);
  const prose = text.replace(linkPattern, ' ');
  const evidence = plainText(sources);
  return {
    figures: unsupportedFigures(prose.replace(listNumbering, ' '), evidence).slice(0, maxShown),
    quotations: unsupportedQuotations(prose, evidence).slice(0, maxShown),
    links: unsupportedLinks(text, evidence).slice(0, maxShown),
  };
}

/** A line for each leaf. JSON text would hide quotations behind escapes, and make [1,200] one figure. */
function plainText(value: Json): string {
  const lines: string[] = [];
  const queue: [key: string, value: Json][] = [['', value]];
  for (const [key, item] of queue) {
    if (typeof item !== 'object' || item === null) lines.push(key ? `${key}\n${item}` : String(item));
    else if (Array.isArray(item)) for (const inner of item) queue.push(['', inner]);
    else for (const entry of Object.entries(item)) queue.push(entry);
    if (typeof item === 'object' && item !== null) lines.push(key);
  }
  return lines.join('\n').replace(/[０-９]+(?:[，．][０-９]+)*|％/g, (wide) => wide.normalize('NFKC'));
}

function unsupportedFigures(prose: string, evidence: string): string[] {
  const stated = new Map<string, string[]>();
  for (const match of prose.matchAll(figurePattern)) {
    // Digits in a name, such as h2 or EMAIL_1, are no figure.
    const isInName = /[A-Za-z_]/.test(prose[match.index - 1] ?? '');
    if (!isInName) stated.set(match[0], readingsOf(match));
  }
  const missing = new Set([...stated.values()].flat());
  for (const match of evidence.matchAll(figurePattern)) {
    for (const reading of readingsOf(match)) missing.delete(reading);
    // In CSV, 100,200 is two figures.
    if (match[0].includes(',')) for (const part of match[0].split(',')) missing.delete(canonical(part));
  }
  return [...stated]
    .filter(([, readings]) => readings.every((reading) => missing.has(reading)))
    .map(([figure]) => clip(figure, 60));
}

/** 12% may stand for 12 or for 0.12. */
function readingsOf([, whole = '', fraction = '', percent]: RegExpMatchArray): string[] {
  const digits = whole.replaceAll(',', '') + fraction;
  return percent ? [canonical(digits), String(Number(`${digits}e-2`))] : [canonical(digits)];
}

/** Long identifiers would lose digits as numbers. */
function canonical(digits: string): string {
  return digits.length > 15 && !digits.includes('.') ? digits : String(Number(digits));
}

function unsupportedQuotations(prose: string, evidence: string): string[] {
  const quoted = [...prose.matchAll(quotationPattern)].map((match) => match.slice(1).join(''));
  // A quoted word or two is a term, and no quotation. One Han character says about as much as three letters.
  const long = [...new Set(quoted)].filter((text) => Buffer.byteLength(text) >= 15).slice(0, maxQuotations);
  const source = long.length > 0 ? lettersOf(evidence) : '';
  return long.filter((text) => !text.split(/…|\.\.\./).every((part) => source.includes(lettersOf(part))));
}

function unsupportedLinks(text: string, evidence: string): string[] {
  const stated = new Set((text.match(linkPattern) ?? []).map(pageOf));
  for (const [link] of evidence.matchAll(linkPattern)) stated.delete(pageOf(link));
  return [...stated].map((link) => clip(link, 300));
}

function pageOf(link: string): string {
  return link.replace(/#.*/, '').replace(/[.,;:!?*_/]{1,8}$/, '');
}
