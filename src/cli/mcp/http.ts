import { createHash, randomUUID, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer, type Server } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  type AuthInfo,
  createMcpHandler,
  hostHeaderValidationResponse,
  isInitializeRequest,
  localhostAllowedHostnames,
  type McpServer,
  originValidationResponse,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { messageOf, YnuoError } from '../../core/errors.js';
import { quote } from '../../core/suggest.js';
import { checkCaller } from '../../http/common/callers.js';
import { callUser } from '../../platform/user-code.js';
import { setting } from '../../server/settings.js';
import { cannotListen, type ListenAddress, parseListenAddress } from '../../workers/settings.js';
import type { Config } from '../project/config.js';
import { takesForms } from './call.js';
import type { McpCaller } from './caller-tasks.js';
import { logError } from './reports.js';
import { createServer, type Service } from './server.js';

interface HttpOptions {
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

/** Says whom an HTTP request acts for, or refuses it by returning nothing. */
type Authorize = (request: Request) => Promise<McpCaller | undefined>;

/** `fixed` is the caller that the command line names. A request with the right token acts as that caller. */
function authorizer({ authorize }: Config, fixed: McpCaller): Authorize {
  const token = setting('YNUO_MCP_TOKEN');
  if (token !== undefined && authorize) {
    throw new YnuoError('bad_usage', 'YNUO_MCP_TOKEN is set, and the config exports authorize. Remove one of them.');
  }
  if (token !== undefined) return async (request) => (hasToken(request, token) ? fixed : undefined);
  if (!authorize) {
    throw new YnuoError(
      'bad_usage',
      'Over HTTP, callers must prove who they are. Set YNUO_MCP_TOKEN to a long random text, or export authorize from the config.',
    );
  }
  if (typeof authorize !== 'function')
    throw new YnuoError('bad_config', 'The config must export authorize as a function of the request.');
  if (fixed.principal || fixed.context) {
    throw new YnuoError(
      'bad_usage',
      "The config's authorize gives the principal and the context. Leave out --principal, --permission and --context.",
    );
  }
  return async (request) => {
    const caller = await callUser('the config\'s "authorize" function', () => authorize(request.clone()));
    return caller ? checkCaller(caller) : undefined;
  };
}

function hasToken({ headers }: Request, token: string): boolean {
  const given = /^Bearer +(.+)$/i.exec(headers.get('authorization') ?? '')?.[1];
  // Hashes have one length, so the comparison takes the same time whatever was sent.
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return given !== undefined && timingSafeEqual(hash(given), hash(token));
}

interface Session {
  owner: string | undefined;
  transport: WebStandardStreamableHTTPServerTransport;
}

/**
 * Before 2026-07-28, the reply to a form comes in an HTTP request of its own, which must reach the server that asked.
 * So such clients get a session if they take forms. A session holds nothing else, and a request that names one that is
 * gone is served without it.
 */
class Sessions {
  readonly #open = new LRUCache<string, Session>({
    max: 1_000,
    dispose: ({ transport }) => void transport.close().catch(() => {}),
  });

  constructor(private readonly createServer: () => McpServer) {}

  /** Returns nothing for a request that has no session and opens none. */
  async handle(request: Request, owner: string | undefined, authInfo: AuthInfo): Promise<Response | undefined> {
    const id = request.headers.get('mcp-session-id');
    if (id === null) return (await opensSession(request)) ? this.#start(request, owner, authInfo) : undefined;
    const session = this.#open.get(id);
    if (session && session.owner !== owner) return new Response('You have no such session.\n', { status: 404 });
    return session?.transport.handleRequest(request, { authInfo });
  }

  async #start(request: Request, owner: string | undefined, authInfo: AuthInfo): Promise<Response> {
    const transport: Session['transport'] = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void this.#open.set(id, { owner, transport }),
      onsessionclosed: (id) => void this.#open.delete(id),
    });
    await this.createServer().connect(transport);
    return transport.handleRequest(request, { authInfo });
  }
}

async function opensSession(request: Request): Promise<boolean> {
  const message = await request
    .clone()
    .json()
    .catch(() => undefined);
  return isInitializeRequest(message) && takesForms(message.params.capabilities);
}
