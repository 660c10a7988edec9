import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AuthProvider, Client } from '@modelcontextprotocol/client';
import { explain, failureKindOf, isWrongOpening } from './failures.js';
import type { HttpServer, StdioServer } from './options.js';
import { HttpTransport, StdioTransport } from './transports.js';

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };
const maxOutputKept = 64 * 1024;
const terminateTimeout = 2000;
const probeTimeout = 15_000;

/**
 * The ways to open a session, in the order in which they are tried. `auto` asks the server for its versions, and
 * `legacy` is the handshake of 2025. Some older programs exit or fall silent at the question, so they are spared it.
 */
const openings = { http: ['auto', 'legacy'], stdio: ['legacy', 'auto'] } as const;

/** One connection to a server: a child process, or an HTTP session. It is never reopened. */
export class McpSession {
  readonly ready: Promise<Client>;
  /** New calls need another session. */
  ended = false;
  /** The end of a child's standard error and of the transport's errors, which say why a session ended. */
  recentOutput = '';
  private transport?: StdioTransport | HttpTransport;
  private running = 0;
  private closing?: Promise<void>;

  constructor(
    private readonly server: StdioServer | HttpServer,
    private readonly authorization: AuthProvider | undefined,
    private readonly onClose: () => void,
  ) {
    const [first, second] = openings['url' in server ? 'http' : 'stdio'];
    this.ready = this.open(first)
      .catch(async (error) => {
        await this.transport?.close();
        if (this.ended || !isWrongOpening(error)) throw error;
        return this.open(second);
      })
      .catch(async (error) => {
        await this.close();
        throw error;
      });
  }

  async use<Result>(request: (client: Client) => Promise<Result>): Promise<Result> {
    this.running++;
    try {
      return await request(await this.ready);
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
    this.closing ??= this.end().finally(this.onClose);
    return this.closing;
  }

  private async open(mode: 'auto' | 'legacy'): Promise<Client> {
    const { server } = this;
    const versionNegotiation = { mode, probe: 'url' in server ? { timeoutMs: probeTimeout } : undefined };
    const client = new Client({ name: 'ynuo', version }, { versionNegotiation });
    this.transport = 'url' in server ? new HttpTransport(server, this.authorization) : new StdioTransport(server);
    if (this.transport instanceof StdioTransport) {
      this.transport.stderr?.on('data', (text) => this.keep(text));
      client.onerror = (error) => this.keep(`\n${explain(error)}\n`);
    }
    await client.connect(this.transport);
    client.onclose = () => {
      this.ended = true;
      this.onClose();
    };
    return client;
  }

  private keep(text: unknown): void {
    this.recentOutput = `${this.recentOutput}${text}`.slice(-maxOutputKept);
  }

  private async end(): Promise<void> {
    if (this.transport instanceof HttpTransport) {
      // Best effort: a server that is gone must not delay the close.
      const told = this.transport.terminateSession().catch(() => {});
      await Promise.race([told, sleep(terminateTimeout, undefined, { ref: false })]);
    }
    await this.transport?.close();
  }
}
