import {
  type AuthProvider,
  type FetchLike,
  isJSONRPCRequest,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
  withDpopFromProvider,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Agent, fetch } from 'undici';
import { keepDigitsOverHttp, keepDigitsOverStdio } from './exact-numbers.js';
import { type HttpServer, isOAuthProvider, type StdioServer } from './options.js';

const maxMessageBytes = 32 * 1024 * 1024;
// The built-in fetch gives up after five silent minutes, whatever the tool's timeout.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const authTimeout = 30_000;

/** For a subclass, the SDK negotiates with the process itself. Otherwise it would start a second one for that. */
export class StdioTransport extends StdioClientTransport {
  constructor({ command, args, env, cwd }: StdioServer) {
    super({ command, args, env, cwd, stderr: 'pipe', maxBufferSize: maxMessageBytes });
    keepDigitsOverStdio(this, maxMessageBytes);
  }
}

export class HttpTransport extends StreamableHTTPClientTransport {
  constructor({ url, headers, authProvider }: HttpServer, authorization?: AuthProvider) {
    const fetchExactly: FetchLike = async (address, init) =>
      keepDigitsOverHttp(await fetchWithoutTimeout(address, init));
    const usesDpop = isOAuthProvider(authProvider) && authProvider.dpop;
    super(new URL(url), {
      requestInit: { headers },
      fetch: usesDpop ? withDpopFromProvider(authProvider)(fetchExactly) : fetchExactly,
      authProvider: authorization && {
        token: () => authorization.token(),
        onUnauthorized: async (challenge) =>
          authorization.onUnauthorized?.({ ...challenge, fetchFn: fetchForAuthorization(new URL(url), headers) }),
      },
    });
  }

  /** When a request's stream ends without an answer, the SDK would leave the request waiting for its timeout. */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: 'The connection ended before the answer came' };
    // The SDK drops a second answer.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

/** The SDK's own would send the server's `headers` to whichever authorization server that one names. */
function fetchForAuthorization(server: URL, serverHeaders?: Record<string, string>): FetchLike {
  return (address, init) => {
    const headers = new Headers(new URL(address).origin === server.origin ? serverHeaders : undefined);
    for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
    return fetchWithoutTimeout(address, { signal: AbortSignal.timeout(authTimeout), ...init, headers });
  };
}

async function fetchWithoutTimeout(...[url, init]: Parameters<FetchLike>): Promise<Response> {
  const response = await fetch(url, { ...(init as object), dispatcher });
  if (response.status < 400) return response as unknown as Response;
  // The SDK reads an OAuth error only from the built-in kind of response.
  const { status, statusText, headers, body } = response;
  return new Response(body, { status, statusText, headers: [...headers] });
}
