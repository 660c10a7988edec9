import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import {
  type CallToolResult,
  CallToolResultSchema,
  type Tool as Definition,
  ListToolsResultSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { ToolError, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import type { ToolContext } from '../../define/tools/tool.js';
import { errorTextOf, resultOf, withSavedImages } from './content.js';
import { explain, failureKindOf } from './failures.js';
import { McpSession } from './mcp-session.js';
import type { McpOptions } from './options.js';
import { Secrets } from './secrets.js';

const maxPages = 10_000;
const maxTools = 20_000;
const maxMessageLength = 4000;
const maxOutputShown = 500;

/** The connection to one server. It opens a new session whenever the last has ended. */
export class Connection {
  private readonly secrets: Secrets;
  private readonly open = new Set<McpSession>();
  private latest?: McpSession;
  private closed = false;

  constructor(private readonly server: McpOptions) {
    this.secrets = new Secrets(server);
  }

  async listTools(): Promise<Definition[]> {
    try {
      const session = this.session();
      await session.ready;
      return await session.use(listAll);
    } catch (error) {
      const settings = 'url' in this.server ? '"url" and "headers"' : '"command", "args" and "env"';
      const message = this.describeFailure('could not list its tools', error, this.latest);
      throw new YnuoError('mcp_unavailable', `${message}\nCheck the server, and its ${settings}.`);
    }
  }

  /** Throws a `ToolError` only where the server says that the call failed, or cannot have run it. */
  async call(name: string, args: Record<string, unknown>, context: ToolContext): Promise<unknown> {
    const result = await this.send(name, args, context, true);
    if (!result.isError) return this.secrets.redactResult(resultOf(await withSavedImages(result, context)));
    throw new ToolError(clip(this.secrets.redactMessage(errorTextOf(result)), maxMessageLength), { retryable: false });
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.open].map((session) => session.close()));
  }

  private async send(
    name: string,
    args: Record<string, unknown>,
    context: ToolContext,
    mayRenew: boolean,
  ): Promise<CallToolResult> {
    let session: McpSession | undefined;
    try {
      session = this.session();
      await session.ready;
      context.signal.throwIfAborted();
    } catch (error) {
      throw new ToolError(this.describeFailure('cannot be reached', error, session));
    }
    // The SDK never stops listening to a signal, and would cancel a call that has long been answered.
    const call = new AbortController();
    const cancel = (): void => call.abort(context.signal.reason);
    context.signal.addEventListener('abort', cancel);
    try {
      const params = { name, arguments: args, _meta: { 'ynuo/requestId': context.requestId } };
      // The signal carries the tool's timeout. The SDK's own would cut it at 60 s.
      const options = { signal: call.signal, timeout: 2 ** 31 - 1 };
      return await session.use((client) =>
        client.request({ method: 'tools/call', params }, CallToolResultSchema, options),
      );
    } catch (error) {
      const kind = failureKindOf(error);
      if (kind === 'expired' && mayRenew) return this.send(name, args, context, false);
      if (kind === 'unknown') throw new Error(this.describeFailure(`gave no result for "${name}"`, error, session));
      throw new ToolError(this.describeFailure(`did not take the call of "${name}"`, error), {
        retryable: kind === 'not_taken',
      });
    } finally {
      context.signal.removeEventListener('abort', cancel);
    }
  }

  private session(): McpSession {
    if (this.closed) throw new Error('The worker is shutting down');
    if (this.latest && !this.latest.ended) return this.latest;
    const session: McpSession = new McpSession(this.server, () => this.open.delete(session));
    this.open.add(session);
    this.latest = session;
    return session;
  }

  /** The error is not kept as a cause, since that would carry its text on unblanked. */
  private describeFailure(what: string, error: unknown, session?: McpSession): string {
    const why = clip(this.secrets.redactMessage(explain(error)), maxMessageLength);
    const output = session?.ended ? this.secrets.redactMessage(session.recentOutput).trim().slice(-maxOutputShown) : '';
    return `The MCP server "${this.server.name}" ${what}: ${why}${output && `\nIts last output: ${output}`}`;
  }
}

/** Not the SDK's `listTools`, which compiles every output schema and fails the whole list for one that it cannot. */
async function listAll(client: Client): Promise<Definition[]> {
  const tools = new Map<string, Definition>();
  const cursors = new Set<string>();
  for (let cursor: string | undefined; ; ) {
    const page = await client.request({ method: 'tools/list', params: { cursor } }, ListToolsResultSchema);
    for (const tool of page.tools) tools.set(tool.name, tool);
    cursor = page.nextCursor;
    if (!cursor) return [...tools.values()];
    if (cursors.has(cursor) || cursors.size >= maxPages || tools.size > maxTools) {
      throw new Error(`The list does not end: it repeats a page, or has over ${maxPages} pages or ${maxTools} tools.`);
    }
    cursors.add(cursor);
  }
}
