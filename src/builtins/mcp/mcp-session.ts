import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { Agent, fetch } from 'undici';
import { keepDigitsOverHttp, keepDigitsOverStdio } from './exact-numbers.js';
import { explain, failureKindOf } from './failures.js';
import type { HttpServer, StdioServer } from './options.js';

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };
const maxMessageBytes = 32 * 1024 * 1024;
const maxOutputKept = 64 * 1024;
const terminateTimeout = 2000;
// The built-in fetch gives up after five silent minutes, whatever the tool's timeout.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const fetchWithoutTimeout = ((url: string, init: object) =>
  fetch(url, { ...init, dispatcher })) as unknown as FetchLike;

/** One connection to a server: a child process, or an HTTP session. It is never reopened. */
export class McpSession {
  readonly ready: Promise<void>;
  /** New calls need another session. */
  ended = false;
  /** The end of a child's standard error and of the transport's errors, which say why a session ended. */
  recentOutput = '';
  private readonly client = new Client({ name: 'ynuo', version });
  private readonly transport: StdioClientTransport | StreamableHTTPClientTransport;
  private running = 0;
  private closing?: Promise<void>;

  constructor(server: StdioServer | HttpServer, onClose: () => void) {
    this.transport = 'url' in server ? this.overHttp(server) : this.overStdio(server);
    this.client.onclose = () => {
      this.ended = true;
      onClose();
    };
    this.ready = this.client.connect(this.transport).catch(async (error) => {
      await this.close();
      throw error;
    });
  }

  async use<Result>(request: (client: Client) => Promise<Result>): Promise<Result> {
    this.running++;
    try {
      return await request(this.client);
    } catch (error) {
      if (failureKindOf(error) === 'expired') this.ended = true;
      throw error;
    } finally {
      // Closing sooner would turn the plain refusals of the other calls into unknown outcomes.
      if (--this.running === 0 && this.ended) void this.close();
    }
  }

  close(): Promise<void> {
    this.ended = true;
    this.closing ??= this.end();
    return this.closing;
  }

  private async end(): Promise<void> {
    if (this.transport instanceof StreamableHTTPClientTransport) {
      // Best effort: a server that is gone must not delay the close.
      const told = this.transport.terminateSession().catch(() => {});
      await Promise.race([told, sleep(terminateTimeout, undefined, { ref: false })]);
    }
    await this.client.close();
  }

  private overStdio({ command, args, env, cwd }: StdioServer): StdioClientTransport {
    const transport = new StdioClientTransport({
      command,
      args,
      env,
      cwd,
      stderr: 'pipe',
      maxBufferSize: maxMessageBytes,
    });
    keepDigitsOverStdio(transport, maxMessageBytes);
    const keep = (text: unknown): void => {
      this.recentOutput = `${this.recentOutput}${text}`.slice(-maxOutputKept);
    };
    transport.stderr?.on('data', keep);
    this.client.onerror = (error) => keep(`\n${explain(error)}\n`);
    return transport;
  }

  private overHttp({ url, headers }: HttpServer): StreamableHTTPClientTransport {
    // When a stream breaks, the SDK leaves its calls waiting for their timeouts. A ping tells if the server is gone.
    this.client.onerror = (error) => {
      if (this.ended || !error.message.startsWith('SSE stream disconnected')) return;
      this.client.ping().catch((failure) => {
        if (failure instanceof TypeError || failureKindOf(failure) === 'expired') void this.close();
      });
    };
    return new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers },
      fetch: async (address, init) => keepDigitsOverHttp(await fetchWithoutTimeout(address, init)),
    });
  }
}
