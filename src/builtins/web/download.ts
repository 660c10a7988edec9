import { get as getHttp, type IncomingMessage, STATUS_CODES } from 'node:http';
import { get as getHttps } from 'node:https';
import { PassThrough, type Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { decodeBuffer } from 'encoding-sniffer';
import { useAgent } from 'request-filtering-agent';
import { isToolError, messageOf, ToolError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import type { MayBePrivate } from './address.js';
import { needsLogin, PageGone, permanentError } from './failures.js';
import { webLimits } from './page.js';

export interface Access {
  mayBePrivate: MayBePrivate;
  signal: AbortSignal;
}

const headers = {
  'user-agent': 'Mozilla/5.0 (compatible; Ynuo)',
  accept: 'text/html,application/xhtml+xml;q=0.9,*/*;q=0.1',
  'accept-encoding': 'gzip, br',
};

/** One request. Redirects are left to the caller, so that each new address is checked like the first. */
export async function download(url: URL, access: Access): Promise<{ html: string } | { location: string }> {
  let response: IncomingMessage | undefined;
  try {
    response = await request(url, access);
    const { statusCode: status = 0, headers } = response;
    if (status >= 300 && status < 400 && headers.location) {
      // Node reads headers as Latin-1, while servers that skip percent-encoding send UTF-8.
      return { location: Buffer.from(headers.location, 'latin1').toString() };
    }
    if (status === 404 || status === 410) {
      throw new PageGone(url, `HTTP ${status}`, await readHtml(url, response).catch(() => ''));
    }
    if (status >= 300) throw refusal(url, status, headers['retry-after']);
    return { html: await readHtml(url, response) };
  } catch (error) {
    throw isToolError(error) ? error : connectionFailure(url, error, access.signal);
  } finally {
    response?.destroy();
  }
}

function request(url: URL, { mayBePrivate, signal }: Access): Promise<IncomingMessage> {
  // The agent checks the address that it connects to, so a name that resolves to a private one is refused too.
  const agent = useAgent(url.href, { allowPrivateIPAddress: mayBePrivate(url) });
  const get = url.protocol === 'https:' ? getHttps : getHttp;
  return new Promise((resolve, reject) => {
    get(url, { agent, headers, signal, maxHeaderSize: 100_000 }, resolve).on('error', reject);
  });
}

async function readHtml(url: URL, response: IncomingMessage): Promise<string> {
  const type = response.headers['content-type'] ?? 'text/html';
  if (!/^(text\/html|application\/xhtml\+xml)/i.test(type)) {
    throw permanentError(`${url} is ${clip(type, 80)}, not an HTML page. Give the address of a web page.`);
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  let tooLarge = false;
  await pipeline(response, decompressor(url, response), async (body: AsyncIterable<Buffer>) => {
    for await (const chunk of body) {
      bytes += chunk.length;
      tooLarge = bytes > webLimits.bytes;
      if (tooLarge) break;
      chunks.push(chunk);
    }
  }).catch((error: unknown) => {
    if (!tooLarge) throw error;
  });
  if (tooLarge) throw permanentError(`${url} is larger than ${webLimits.bytes / 1e6} MB. Give a smaller page.`);
  const transportLayerEncodingLabel = /charset=["']?([\w:.-]+)/i.exec(type)?.[1];
  return decodeBuffer(Buffer.concat(chunks), { transportLayerEncodingLabel, defaultEncoding: 'utf-8' });
}

function decompressor(url: URL, response: IncomingMessage): Transform {
  const encoding = response.headers['content-encoding']?.toLowerCase() || 'identity';
  if (encoding === 'identity') return new PassThrough();
  if (encoding === 'br') return createBrotliDecompress();
  if (/^(x-)?gzip$|^deflate$/.test(encoding)) return createUnzip();
  throw permanentError(`${url} is compressed as ${clip(encoding, 40)}. Only gzip, deflate and br can be read.`);
}

function refusal(url: URL, status: number, retryAfter = ''): ToolError {
  if (status === 401 || status === 407) return needsLogin(url, `HTTP ${status}`);
  if (status === 403) return needsLogin(url, 'HTTP 403: it needs a login, or the site refuses programs');
  const message = `${url} answered ${status} ${STATUS_CODES[status] ?? '(an unknown status)'}.`;
  if (status < 500 && status !== 408 && status !== 429) return permanentError(message);
  const wait = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return new ToolError(message, { retryAfter: wait > 0 && Number.isFinite(wait) ? wait : undefined });
}

function connectionFailure(url: URL, error: unknown, signal: AbortSignal): ToolError {
  if (signal.aborted) return new ToolError(`${url} did not answer in time.`);
  const message = messageOf(error);
  // The filtering agent's errors have no code.
  if (/(private|meta) IP address/.test(message)) {
    return permanentError(
      `${url} is at a private address. If the site is yours, allow ${url.origin} with allowPrivate.`,
    );
  }
  const code = (error as NodeJS.ErrnoException).code ?? '';
  if (code === 'ENOTFOUND') return permanentError(`There is no host named ${url.hostname}. Check the address.`);
  const isLasting = /CERT|SSL|TLS|SIGNATURE|EPROTO|^HPE_|^Z_DATA/.test(code);
  return new ToolError(`${url} could not be read: ${clip(message || code, 200).trim()}.`, { retryable: !isLasting });
}
