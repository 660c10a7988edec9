import { unescape as unescapePath } from 'node:querystring';
import { isToolError, ToolError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { permanentError } from '../../platform/web/address.js';
import type { Access } from '../../platform/web/request.js';
import { withTimeout } from '../../platform/with-timeout.js';
import { attribute, type Element, findTags, parseHtml, textOf } from './html.js';
import { openPage, PageGone, readPage } from './open-page.js';
import { type Page, titleParts } from './page.js';

interface Link {
  url: URL;
  hasSameName: boolean;
  resembles: boolean;
  /** Of the links that are left, the lowest is followed next. */
  order: number;
}

const maxPages = 16;
const maxParents = 4;
const maxCandidates = 4;
const maxLinksOfPage = 2_000;
const pageTimeout = 8_000;
/** Some sites act on a plain GET. */
const actions = /\b((log|sign)[-_]?(in|out|up)|delete|remove|unsubscribe|cart|checkout)\b/i;

/** Reads the page at `url`, or, if it is gone, the one page that the site's navigation offers under its name. */
export async function findPage(url: URL, access: Access): Promise<Page> {
  try {
    return await readPage(url, access);
  } catch (error) {
    if (error instanceof PageGone)
      return { ...(await new Search(onSameSite(url, error.url), error, access).run()), movedFrom: url.href };
    throw isToolError(error) ? permanentError(`Only a page that is gone is looked for. ${error.message}`) : error;
  }
}

/** A redirect to https or to www says where the site is. One to an error page says nothing of the page. */
function onSameSite(asked: URL, reached: URL): URL {
  const isSameSite = asked.hostname.replace(/^www\./, '') === reached.hostname.replace(/^www\./, '');
  return isSameSite ? new URL(reached.origin + asked.pathname + asked.search) : asked;
}

class Search {
  readonly #old: Identity;
  readonly #visited = new Set<string>();
  readonly #links: Link[] = [];
  #outage: string | undefined;

  constructor(
    private readonly url: URL,
    private readonly gone: PageGone,
    private readonly access: Access,
  ) {
    this.#old = identify(url);
    this.#visited.add(url.href);
  }

  async run(): Promise<Page> {
    const { url, gone } = this;
    if (this.#old.name.length === 0) throw permanentError(`${gone.message} Its address has no name to look for.`);
    const errorPage = await this.#attempt(({ signal }) => parseHtml(gone.html, gone.url, signal));
    if (errorPage) this.#addLinks(errorPage, gone.url);
    for (const parent of parentsOf(url)) await this.#visit(parent);

    const tried = new Set([url.href]);
    for (;;) {
      const named = this.#links.filter((link) => link.hasSameName);
      const fresh = [...new Set(named.map((link) => link.url.href))].filter((href) => !tried.has(href));
      for (const href of fresh) tried.add(href);
      if (tried.size - 1 > maxCandidates) throw this.#ambiguous(fresh);
      const found = await this.#confirm(fresh);
      if (found) return found;
      const next = this.#nextHub();
      if (!next || this.#visited.size >= maxPages) throw this.#notFound(tried);
      await this.#visit(next);
    }
  }

  async #confirm(addresses: string[]): Promise<Page | undefined> {
    // By text, because one page may have several addresses.
    const pages = new Map<string, Page>();
    for (const address of addresses) {
      const page = await this.#attempt((access) => readPage(new URL(address), access, this.url.origin));
      if (page && isSamePage(this.#old, page) && !pages.has(page.text)) pages.set(page.text, page);
    }
    if (pages.size > 1) throw this.#ambiguous([...pages.values()].map((page) => page.url));
    return [...pages.values()][0];
  }

  #nextHub(): URL | undefined {
    const open = this.#links.filter(({ url }) => !this.#visited.has(url.href));
    return open.sort((a, b) => a.order - b.order)[0]?.url;
  }

  async #visit(url: URL): Promise<void> {
    if (this.#visited.has(url.href)) return;
    this.#visited.add(url.href);
    const opened = await this.#attempt((access) => openPage(url, access, url.origin));
    if (opened) this.#addLinks(opened.document, opened.url);
  }

  #addLinks(document: Element, url: URL): void {
    const resolve = (href: string, base: URL): URL => (URL.canParse(href, base.href) ? new URL(href, base) : base);
    const [baseTag] = findTags(document, 'base');
    const base = baseTag ? resolve(attribute(baseTag, 'href'), url) : url;
    const navigation = new Set(findTags(document, 'nav', 'header').flatMap((part) => findTags(part, 'a')));
    for (const anchor of findTags(document, 'a').slice(0, maxLinksOfPage)) {
      const target = resolve(attribute(anchor, 'href'), base);
      // The text of a link into a page names a part of it, not the page.
      const text = target.hash ? '' : clip(textOf(anchor), 200);
      target.hash = '';
      const isSafe = !target.username && !target.password && !actions.test(target.pathname + target.search);
      if (target.origin !== this.url.origin || target.href === url.href || target.href.length > 300 || !isSafe)
        continue;
      const isAlike = resembles(this.#old, target, text);
      const order = [isHub(this.#old, target, text), isAlike, navigation.has(anchor), true].indexOf(true);
      this.#links.push({ url: target, hasSameName: hasSameName(this.#old, target, text), resembles: isAlike, order });
    }
  }

  /** A page that can't be read doesn't end the search. */
  async #attempt<T>(read: (access: Access) => Promise<T>): Promise<T | undefined> {
    try {
      return await read({
        ...this.access,
        signal: withTimeout(this.access.signal, pageTimeout),
      });
    } catch (error) {
      if (!isToolError(error) || this.access.signal.aborted) throw error;
      if (error.retryable) this.#outage = error.message;
      return undefined;
    }
  }

  #ambiguous(addresses: string[]): ToolError {
    const list = addresses.slice(0, maxCandidates + 1).join(', ');
    return permanentError(`Several pages could be the one that was at ${this.url}: ${list}. Give the one you mean.`);
  }

  #notFound(tried: Set<string>): ToolError {
    const near = this.#links.filter((link) => link.resembles).map(({ url }) => url.href);
    const others = [...new Set([...tried, ...near])].slice(1, 4);
    const hint = others.length > 0 ? ` These are alike, but may be other things: ${others.join(', ')}.` : '';
    const message = `The site's navigation has no page that is clearly the one that was at ${this.url}.${hint}`;
    return this.#outage ? new ToolError(`${message} Part of it failed: ${this.#outage}`) : permanentError(message);
  }
}

/** The nearest folders above an address, then the home page. */
function parentsOf(url: URL): URL[] {
  const parts = url.pathname.split('/').filter(Boolean);
  const folders = Array.from({ length: Math.min(parts.length - 1, maxParents) }, (_, up) => parts.slice(0, -1 - up));
  return [...folders.map((folder) => `/${folder.join('/')}/`), '/'].map((path) => new URL(path, url));
}

// Rules for whether a link leads to the page that an old address named. In doubt, they say no.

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

interface Identity {
  /** The words of the last significant part of the address. */
  name: string[];
  /** The significant words of the parts before it. */
  folders: string[];
}

function identify(url: URL): Identity {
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

function hasSameName(old: Identity, url: URL, text: string): boolean {
  const { name, folders } = identify(url);
  if (folders.some((word) => commentary.has(word) && !old.folders.includes(word))) return false;
  const whole = [...old.folders, ...old.name];
  return [name, significantWords(text), [...folders, ...name]].some(
    (words) => isSameName(old.name, words) || isSameName(whole, words),
  );
}

/** A link that has all of the old name and more. It is worth a mention, or a look at its links. */
function resembles(old: Identity, url: URL, text: string): boolean {
  const words = new Set(wordsOf(`${unescapePath(url.pathname)} ${text}`));
  return old.name.every((word) => words.has(word));
}

/** A link to where a site lists things, or to the new home of the old address's folder. */
function isHub(old: Identity, url: URL, text: string): boolean {
  const { name } = identify(url);
  return (
    name.length === 0 ||
    (text !== '' && significantWords(text).length === 0) ||
    name.some((word) => old.folders.includes(word))
  );
}

/** Whether a page that a link of the right name led to is that page, and not its namesake under another product. */
function isSamePage(old: Identity, page: Page): boolean {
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
