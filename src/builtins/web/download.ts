import type { IncomingMessage } from 'node:http';
import { decodeBuffer } from 'encoding-sniffer';
import { clip } from '../../core/json.js';
import { permanentError } from '../../platform/web/permanent-error.js';
import { type Access, get, readBody, statusFailure } from '../../platform/web/request.js';
import { needsLogin, PageGone } from './failures.js';
import { webLimits } from './page.js';

/** One request for a page. Redirects are left to the caller. */
export function download(url: URL, access: Access): Promise<{ html: string } | { location: string }> {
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
