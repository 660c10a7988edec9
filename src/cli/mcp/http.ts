import { once } from 'node:events';
import { createServer as createHttpServer, type Server } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  localhostAllowedHostnames,
  type McpServer,
  originValidationResponse,
} from '@modelcontextprotocol/server';
import { messageOf, YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { cannotListen, type ListenAddress, parseListenAddress } from '../../workers/settings.js';
import { type Authorize, authorizer } from './authorize.js';
import type { McpCaller } from './caller-tasks.js';
import { logError } from './failures.js';
import { createServer, type Service } from './server.js';
import { Sessions } from './sessions.js';

export interface HttpOptions {
  address: ListenAddress;
  /** The names under which the server may be reached, and whose pages may call it. */
  hosts: string[];
  authorize: Authorize;
}

const path = '/mcp';

export function readHttpOptions(
  { http, allowHost = [] }: { http: string; allowHost?: string[] },
  ...access: Parameters<typeof authorizer>
): HttpOptions {
  const odd = allowHost.find((name) => !/^[\w-]+(\.[\w-]+)*$/.test(name));
  if (odd !== undefined)
    throw new YnuoError('bad_usage', `--allow-host takes a name such as agents.example.com, not ${quote(odd)}.`);
  return {
    address: parseListenAddress('--http', http, { anyPort: true }),
    hosts: [...localhostAllowedHostnames(), ...allowHost.map((name) => name.toLowerCase())],
    authorize: authorizer(...access),
  };
}

/** Serves Streamable HTTP until the server is closed. */
export async function serveOnHttp(service: Service, options: HttpOptions): Promise<{ server: Server; url: string }> {
  const { address, hosts, authorize } = options;
  const factory = (): McpServer => createServer(service, ({ http }) => http?.authInfo?.extra?.caller as McpCaller);
  const stateless = createMcpHandler(factory, { onerror: logError });
  const sessions = new Sessions(factory);

  async function fetch(request: Request): Promise<Response> {
    const foreign = refuseForeign(request, hosts);
    if (foreign) return foreign;
    if (new URL(request.url).pathname.replace(/\/$/, '') !== path)
      return new Response(`MCP is served at ${path}.\n`, { status: 404 });
    const caller = await authorize(request);
    if (!caller) {
      const headers = { 'www-authenticate': 'Bearer' };
      return new Response('The request lacks valid credentials.\n', { status: 401, headers });
    }
    const authInfo = { token: '', clientId: '', scopes: [], extra: { caller } };
    return (await sessions.handle(request, caller.principal?.id, authInfo)) ?? stateless.fetch(request, { authInfo });
  }

  const handle = toNodeHandler({ fetch }, { onerror: logError });
  const server = createHttpServer((request, response) => void handle(request, response).catch(logError));
  await once(server.listen(address.port, address.host), 'listening').catch((error) => {
    throw cannotListen(address, error.code ?? messageOf(error));
  });
  const { port } = server.address() as AddressInfo;
  return { server, url: `http://${address.text.replace(/\d+$/, String(port))}${path}` };
}

/** In DNS rebinding, a page reaches this server under the page's own name. An IP address can't be rebound. */
function refuseForeign(request: Request, hosts: string[]): Response | undefined {
  const { hostname } = new URL(request.url);
  const isAddress = isIP(hostname.replace(/^\[|\]$/g, '')) !== 0;
  return (
    hostHeaderValidationResponse(request, isAddress ? [hostname] : hosts) ?? originValidationResponse(request, hosts)
  );
}
