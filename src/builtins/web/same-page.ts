// Rules for whether a link leads to the page that an old address named. In doubt, they say no.
import { unescape as unescapePath } from 'node:querystring';
import { type Page, titleParts } from './page.js';

const wordSet = (text: string): Set<string> => new Set(text.split(/\s+/));

/** Words of a site's structure, which say nothing of what a page is about. */
const structural = wordSet(
  `a all app apps archive catalog catalogue current default detail details doc docs documentation en en-us home id
  index info item items latest legacy library moved new now old our overview p page pages platform product products
  service services shop site sitemap software solution solutions stable store suite the tool tools us view www`,
);
/** Pages that every product has, so that the name alone does not say whose it is. */
const topics = wordSet(
  `about changelog compare download faq feature features install plan plans price prices pricing setup spec
  specifications specs`,
);
/** Sections whose pages are about a thing without being its page. */
const commentary = wordSet(
  'article articles blog forum help howto news press review reviews support tag tags tutorial',
);

function wordsOf(text: string): string[] {
  return (
    text
      .replaceAll('+', ' plus ')
      .toLowerCase()
      .match(/[\p{L}\p{M}]+|\d+/gu) ?? []
  );
}

function significantWords(text: string): string[] {
  return wordsOf(text).filter((word) => !structural.has(word));
}

export interface Identity {
  /** The words of the last significant part of the address. */
  name: string[];
  /** The significant words of the parts before it. */
  folders: string[];
}

export function identify(url: URL): Identity {
  const path = url.pathname.replace(/\.(x?html?|php|aspx?|jsp)$/i, '').replace(/\/v\d+(?=\/)/gi, '');
  const query = [...url.searchParams].filter(([key]) => !/^(utm_|ref$|source$|lang$|\w+clid$)/.test(key));
  const parts = [...path.split('/').map((part) => unescapePath(part)), ...query.map(([, value]) => value)]
    .map(significantWords)
    .filter((words) => words.length > 0);
  return { name: parts.at(-1) ?? [], folders: parts.slice(0, -1).flat() };
}

/** Joined, so that "note-well" is "Notewell". Never a part: "Atlas Pro" is another product than "Atlas". */
function isSameName(a: string[], b: string[]): boolean {
  const join = (words: string[]): string => words.join(' ').replace(/(?<!\d) | (?!\d)/g, '');
  return a.length > 0 && join(a) === join(b);
}

export function hasSameName(old: Identity, url: URL, text: string): boolean {
  const { name, folders } = identify(url);
  if (folders.some((word) => commentary.has(word) && !old.folders.includes(word))) return false;
  const whole = [...old.folders, ...old.name];
  return [name, significantWords(text), [...folders, ...name]].some(
    (words) => isSameName(old.name, words) || isSameName(whole, words),
  );
}

/** A link that has all of the old name and more. It is worth a mention, or a look at its links. */
export function resembles(old: Identity, url: URL, text: string): boolean {
  const words = new Set(wordsOf(`${unescapePath(url.pathname)} ${text}`));
  return old.name.every((word) => words.has(word));
}

/** A link to where a site lists things, or to the new home of the old address's folder. */
export function isHub(old: Identity, url: URL, text: string): boolean {
  const { name } = identify(url);
  return (
    name.length === 0 ||
    (text !== '' && significantWords(text).length === 0) ||
    name.some((word) => old.folders.includes(word))
  );
}

/** Whether a page that a link of the right name led to is that page, and not its namesake under another product. */
export function isSamePage(old: Identity, page: Page): boolean {
  const { name, folders } = identify(new URL(page.url));
  const titles = [...titleParts(page.title), page.heading].map(significantWords);
  const whole = [...old.folders, ...old.name];
  if (![name, [...folders, ...name], ...titles].some((w) => isSameName(old.name, w) || isSameName(whole, w)))
    return false;
  const defined = new Set([...name, ...folders, ...titles.flat()]);
  const gained = folders.filter((word) => !whole.includes(word));
  const lost = old.folders.filter((word) => !defined.has(word));
  const isTopic = old.name.every((word) => topics.has(word));
  return isTopic ? lost.length === 0 && gained.length === 0 : lost.length === 0 || gained.length === 0;
}
