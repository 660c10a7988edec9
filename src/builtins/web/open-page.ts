import type { IncomingMessage } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeBuffer } from 'encoding-sniffer';
import { ToolError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { permanentError, webAddress } from '../../platform/web/address.js';
import { type Access, get, readBody, statusFailure } from '../../platform/web/request.js';
import { extract, isPasswordField, mainContent } from './extract.js';
import { attribute, type Element, findAll, findTags, parseHtml } from './html.js';
import { type Page, titleParts, webLimits } from './page.js';

interface OpenedPage {
  url: URL;
  html: string;
  document: Element;
}

const signInTitle =
  /^(please |member |customer |user |account )?((sign|log)[ -]?(in|on)|anmeld(en|ung)|connexion|iniciar sesión)\b|登录|ログイン/i;
const signInPath = /(^|[/._-])((sign|log)[-_]?(in|on)|sso|oauth2?|auth|authorize|session)($|[/.])/i;
const notFoundTitle = /^(error )?404( error)?$|^(404\W*)?(page )?not found\W*$/i;

/** Follows redirects, those of a meta tag too. With `origin`, it never leaves that site. */
export async function openPage(start: URL, access: Access, origin?: string): Promise<OpenedPage> {
  let url = start;
  for (let redirects = 0; redirects <= webLimits.redirects; redirects++) {
    if (origin && url.origin !== origin) throw permanentError(`${start} leads to another site.`);
    const reply = await download(url, access);
    if ('location' in reply) url = webAddress(reply.location, url);
    else {
      const document = await parseHtml(reply.html, url, access.signal);
      const next = refreshTarget(document, url);
      if (!next || next.href === url.href) return { url, html: reply.html, document };
      url = next;
    }
  }
  throw permanentError(`${start} redirects more than ${webLimits.redirects} times. Give the page's final address.`);
}

function refreshTarget(document: Element, url: URL): URL | undefined {
  const meta = findTags(document, 'meta').find((tag) => attribute(tag, 'http-equiv').toLowerCase() === 'refresh');
  // A long delay is a session timeout, not a move.
  const target = meta && /^ ?\d ?[;,] ?url ?= ?['"]?([^'"]+)/i.exec(attribute(meta, 'content'))?.[1];
  return target ? webAddress(target, url) : undefined;
}

/** Reads a page, and refuses what only looks like one: a sign-in form, an error with status 200, an empty shell. */
export async function readPage(start: URL, access: Access, origin?: string): Promise<Page> {
  const { url, html, document } = await openPage(start, access, origin);
  await nextTurn();
  const content = mainContent(document);
  await nextTurn();
  const page = extract(url, document, content);
  const names = [...titleParts(page.title), page.heading];
  const isShort = page.text.length < 600;
  const hasFacts = page.records.some(({ kind }) => kind === 'row' || kind === 'definition' || kind === 'item');
  const asksForPassword = (root: Element): boolean => findAll(root, isPasswordField).length > 0;

  const saysSignIn = names.some((name) => signInTitle.test(name));
  const isSignInAddress = ({ hostname, pathname }: URL): boolean => signInPath.test(hostname + pathname);
  const ledToSignIn = url.href !== start.href && (saysSignIn || (isSignInAddress(url) && !isSignInAddress(start)));
  if (ledToSignIn && ((isShort && !hasFacts) || asksForPassword(content))) {
    throw needsLogin(start, `it redirects to the sign-in page ${url.origin}${url.pathname}`);
  }
  const isOnlyAForm = asksForPassword(content) && page.text.length < 200 && !hasFacts;
  const hasForm = asksForPassword(document) || (isShort && findTags(content, 'form').length > 0);
  if (isOnlyAForm || (saysSignIn && hasForm) || (!page.text && asksForPassword(document))) {
    throw needsLogin(start, 'it is a sign-in form');
  }
  if (isShort && names.some((name) => notFoundTitle.test(name))) throw new PageGone(url, 'its title says so', html);
  if (!page.text) throw permanentError(`${url} has no text to read. It may be empty, or be drawn by JavaScript.`);
  return page;
}

/** One request for a page. Redirects are left to the caller. */
function download(url: URL, access: Access): Promise<{ html: string } | { location: string }> {
  return get(url, access, 'text/html,application/xhtml+xml;q=0.9,*/*;q=0.1', async (response) => {
    const { statusCode: status = 0, headers } = response;
    if (status === 404 || status === 410) {
      throw new PageGone(url, `HTTP ${status}`, await readHtml(url, response).catch(() => ''));
    }
    if (status === 401 || status === 407) throw needsLogin(url, `HTTP ${status}`);
    if (status === 403) throw needsLogin(url, 'HTTP 403: it needs a login, or the site refuses programs');
    if (status >= 300) throw statusFailure(url, status, headers['retry-after']);
    return { html: await readHtml(url, response) };
  });
}

async function readHtml(url: URL, response: IncomingMessage): Promise<string> {
  const type = response.headers['content-type'] ?? 'text/html';
  if (!/^(text\/html|application\/xhtml\+xml)/i.test(type)) {
    throw permanentError(`${url} is ${clip(type, 80)}, not an HTML page. Give the address of a web page.`);
  }
  const body = await readBody(url, response, webLimits.bytes);
  if (!body) throw permanentError(`${url} is larger than ${webLimits.bytes / 1e6} MB. Give a smaller page.`);
  const transportLayerEncodingLabel = /charset=["']?([\w:.-]+)/i.exec(type)?.[1];
  return decodeBuffer(body, { transportLayerEncodingLabel, defaultEncoding: 'utf-8' });
}

function needsLogin(url: URL, sign: string): ToolError {
  return permanentError(`${url} is not public (${sign}). Give the address of a page that needs no login.`);
}

/** The one failure after which looking for the page elsewhere makes sense. */
export class PageGone extends ToolError {
  constructor(
    readonly url: URL,
    sign: string,
    /** The site's error page, which often carries its navigation. */
    readonly html: string,
  ) {
    super(`There is no page at ${url} (${sign}).`, { retryable: false });
  }
}
