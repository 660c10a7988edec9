// A connection through a proxy, to an address that the guard has passed.
import dns from 'node:dns/promises';
import { once } from 'node:events';
import { type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import { RequestFilteringHttpsAgent } from 'request-filtering-agent';
import { messageOf, ToolError } from '../../core/errors.js';
import { bareHost, portOf } from './proxy.js';

export async function openTunnel(proxy: URL, url: URL, mayBePrivate: boolean, signal: AbortSignal): Promise<Socket> {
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
