// One HTTP request to an address that a stranger may have chosen.

import dns from 'node:dns/promises';
import { once } from 'node:events';
import { get as getHttp, type IncomingMessage, request as requestHttp, STATUS_CODES } from 'node:http';
import { get as getHttps, request as requestHttps } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { Duplex, PassThrough, type Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { connect as connectTls } from 'node:tls';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { RequestFilteringHttpsAgent, useAgent } from 'request-filtering-agent';
import { isToolError, messageOf, ToolError, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { type MayBePrivate, permanentError } from './address.js';
import { bareHost, portOf, proxyFor } from './proxy.js';

export interface Access {
  mayBePrivate: MayBePrivate;
  signal: AbortSignal;
}

export const maxRedirects = 5;

/** Redirects are left to the caller, so that each new address is checked like the first. Throws a `ToolError`. */
export async function get<T>(
  url: URL,
  access: Access,
  accept: string,
  read: (response: IncomingMessage) => Promise<T>,
): Promise<T | { location: string }> {
  let response: IncomingMessage | undefined;
  try {
    response = await request(url, access, accept);
    const { statusCode: status = 0, headers } = response;
    if (status >= 300 && status < 400 && headers.location) {
      // Node reads headers as Latin-1, while servers that skip percent-encoding send UTF-8.
      return { location: Buffer.from(headers.location, 'latin1').toString() };
    }
    return await read(response);
  } catch (error) {
    throw isToolError(error) ? error : connectionFailure(url, error, access.signal);
  } finally {
    response?.destroy();
  }
}

async function request(url: URL, { mayBePrivate, signal }: Access, accept: string): Promise<IncomingMessage> {
  const proxy = proxyFor(url);
  const tunnel = proxy && (await openTunnel(proxy, url, mayBePrivate(url), signal));
  const route = tunnel
    ? { createConnection: () => tunnel, defaultPort: url.protocol === 'https:' ? 443 : 80 }
    : // The agent checks the address that it connects to, so a name that resolves to a private one is refused too.
      { agent: useAgent(url.href, { allowPrivateIPAddress: mayBePrivate(url) }) };
  const headers = { 'user-agent': 'Mozilla/5.0 (compatible; Ynuo)', accept, 'accept-encoding': 'gzip, br' };
  const send = url.protocol === 'https:' ? getHttps : getHttp;
  return new Promise((resolve, reject) => {
    send(url, { ...route, headers, signal, maxHeaderSize: 100_000 }, resolve).on('error', reject);
  });
}

/** Returns nothing for a body that has more than `maxBytes` once it is decompressed. */
export async function readBody(url: URL, response: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  let tooLarge = false;
  await pipeline(response, decompressor(url, response), async (body: AsyncIterable<Buffer>) => {
    for await (const chunk of body) {
      bytes += chunk.length;
      tooLarge = bytes > maxBytes;
      if (tooLarge) break;
      chunks.push(chunk);
    }
  }).catch((error: unknown) => {
    if (!tooLarge) throw error;
  });
  return tooLarge ? undefined : Buffer.concat(chunks);
}

function decompressor(url: URL, response: IncomingMessage): Transform {
  const encoding = response.headers['content-encoding']?.toLowerCase() || 'identity';
  if (encoding === 'identity') return new PassThrough();
  if (encoding === 'br') return createBrotliDecompress();
  if (/^(x-)?gzip$|^deflate$/.test(encoding)) return createUnzip();
  throw permanentError(`${url} is compressed as ${clip(encoding, 40)}. Only gzip, deflate and br can be read.`);
}

export function statusFailure(url: URL, status: number, retryAfter = ''): ToolError {
  const message = `${url} answered ${status} ${STATUS_CODES[status] ?? '(an unknown status)'}.`;
  if (status < 500 && status !== 408 && status !== 429) return permanentError(message);
  const wait = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return new ToolError(message, { retryAfter: wait > 0 && Number.isFinite(wait) ? wait : undefined });
}

function connectionFailure(url: URL, error: unknown, signal: AbortSignal): ToolError {
  if (signal.aborted) return new ToolError(`${url} did not answer in time.`);
  const message = messageOf(error);
  if (error instanceof YnuoError) return permanentError(message);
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

// A connection through a proxy, to an address that the guard has passed.

async function openTunnel(proxy: URL, url: URL, mayBePrivate: boolean, signal: AbortSignal): Promise<Socket> {
  const host = bareHost(url);
  const address = await guardedAddress(host, mayBePrivate);
  const target = `${isIP(address) === 6 ? `[${address}]` : address}:${portOf(url)}`;
  const [{ statusCode = 0 }, socket] = await connectThrough(proxy, target, signal).catch((error) => {
    if (signal.aborted) throw error;
    throw new ToolError(`The proxy ${proxy.host} could not be used for ${url.host}: ${messageOf(error)}.`);
  });
  if (statusCode !== 200) {
    socket.destroy();
    throw new ToolError(
      `The proxy ${proxy.host} answered ${statusCode} for ${url.host}. Check its credentials and rules, or list the host in NO_PROXY.`,
      { retryable: statusCode >= 500 },
    );
  }
  return url.protocol === 'https:' ? connectTls({ socket, host, servername: serverNameOf(host) }) : socket;
}

/**
 * What the proxy is asked to connect to. Unless the site may be private, that is an address that was checked here,
 * since the proxy might resolve the name to another.
 */
export async function guardedAddress(host: string, mayBePrivate: boolean): Promise<string> {
  if (mayBePrivate && !isIP(host)) return host;
  const found = await dns.lookup(host, { all: true });
  for (const { address } of found) checkAddress(address, mayBePrivate);
  return String((found.find(({ family }) => family === 4) ?? found[0])?.address);
}

/** The guard checks only as it connects. Given a stream to use as its socket, it reaches no network. */
function checkAddress(host: string, allowPrivateIPAddress: boolean): void {
  const options = { host, port: 443, socket: new Duplex({ read() {}, write() {} }) };
  new RequestFilteringHttpsAgent({ allowPrivateIPAddress })
    .createConnection(options, (refusal) => {
      if (refusal) throw refusal;
    })
    .on('error', () => {})
    .destroy();
}

const serverNameOf = (host: string): string => (isIP(host) ? '' : host);

function connectThrough(proxy: URL, target: string, signal: AbortSignal): Promise<[IncomingMessage, Socket]> {
  const { username, password, protocol } = proxy;
  const credentials = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64');
  const request = (protocol === 'https:' ? requestHttps : requestHttp)({
    host: bareHost(proxy),
    port: portOf(proxy),
    servername: serverNameOf(bareHost(proxy)),
    method: 'CONNECT',
    path: target,
    headers: { host: target, ...(username && { 'proxy-authorization': `Basic ${credentials}` }) },
    agent: false,
    signal,
  });
  return once(request.end(), 'connect') as Promise<[IncomingMessage, Socket]>;
}
