import { randomUUID } from 'node:crypto';
import {
  type AuthInfo,
  isInitializeRequest,
  type McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { takesForms } from './elicitation.js';

interface Session {
  owner: string | undefined;
  transport: WebStandardStreamableHTTPServerTransport;
}

/**
 * Before 2026-07-28, the reply to a form comes in an HTTP request of its own, which must reach the server that asked.
 * So such clients get a session if they take forms. A session holds nothing else, and a request that names one that is
 * gone is served without it.
 */
export class Sessions {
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
