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
import { compareNumerals, losesDigits, quoteLongNumerals } from '../../core/numerals.js';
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

// The SDK reads messages with JSON.parse, which would round a long ID. So such numerals are quoted before it sees them.

const newline = 0x0a;

/** Some servers print every fraction to 17 digits, as in 0.10000000000000001, which still names one number. */
function isLong(numeral: string): boolean {
  if (!losesDigits(numeral)) return false;
  return !numeral.includes('.') || compareNumerals(numeral, Number(numeral).toPrecision(17)) !== 0;
}

/** Only in results: the bounds in a tool's schema must stay numbers. */
function quoted(message: string): string {
  return message.includes('"structuredContent"') ? quoteLongNumerals(message, isLong) : message;
}

/** Passes chunks on as whole lines. Past `maxBytes` it passes them as they are, for the reader to refuse. */
function byLines(pass: (chunk: Buffer) => void, maxBytes: number): { write(chunk: Uint8Array): void; end(): void } {
  let held: Uint8Array[] = [];
  let bytes = 0;
  const end = (): void => {
    const lines = Buffer.concat(held).toString().split('\n');
    held = [];
    bytes = 0;
    pass(Buffer.from(lines.map(quoted).join('\n')));
  };
  const write = (chunk: Uint8Array): void => {
    const whole = chunk.lastIndexOf(newline) + 1;
    if (whole > 0) {
      held.push(chunk.subarray(0, whole));
      end();
    }
    held.push(chunk.subarray(whole));
    bytes += chunk.length - whole;
    if (bytes > maxBytes) end();
  };
  return { write, end };
}

/** The transport has no public hook before it parses. A test fails if this private one moves. */
function keepDigitsOverStdio(transport: StdioClientTransport, maxBytes: number): void {
  const buffer = (transport as unknown as { _readBuffer?: { append(chunk: Buffer): void } })._readBuffer;
  if (buffer) buffer.append = byLines(buffer.append.bind(buffer), maxBytes).write;
}

export async function keepDigitsOverHttp(response: Response): Promise<Response> {
  const { status, statusText, headers, body } = response;
  if (status !== 200 || !body) return response;
  const init = { status, statusText, headers: [...headers] };
  if (!headers.get('content-type')?.includes('event-stream')) return new Response(quoted(await response.text()), init);
  let lines: ReturnType<typeof byLines>;
  const transform = new TransformStream<Uint8Array, Uint8Array>({
    start(controller) {
      lines = byLines((chunk) => controller.enqueue(chunk), Number.POSITIVE_INFINITY);
    },
    transform: (chunk) => lines.write(chunk),
    flush: () => lines.end(),
  });
  return new Response(body.pipeThrough(transform), init);
}
