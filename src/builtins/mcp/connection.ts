import type { CallToolResult, Client, Tool as Definition } from '@modelcontextprotocol/client';
import { ToolError, YnuoError } from '../../core/errors.js';
import { clip, toJson } from '../../core/json.js';
import type { ToolContext } from '../../define/tools/tool.js';
import { Authorization, Secrets } from './authorization.js';
import { errorTextOf, resultOf, withSavedImages } from './content.js';
import { explain, failureKindOf, refusesArguments } from './failures.js';
import { McpSession } from './mcp-session.js';
import type { McpOptions } from './options.js';

const maxPages = 10_000;
const maxTools = 20_000;
const maxMessageLength = 4000;
const maxOutputShown = 500;
/** A call stops waiting for its session this long before its timeout, after which it would count as perhaps sent. */
const deadlineMargin = 200;

/** The connection to one server. It opens a new session whenever the last has ended. */
export class Connection {
  private readonly secrets: Secrets;
  private readonly open = new Set<McpSession>();
  private latest?: McpSession;
  private readonly authorization?: Authorization;

  constructor(
    private readonly server: McpOptions,
    private readonly isInUse: () => boolean,
  ) {
    this.secrets = new Secrets(server);
    if ('url' in server && server.authProvider)
      this.authorization = new Authorization(server.authProvider, this.secrets);
  }

  async listTools(): Promise<Definition[]> {
    try {
      return await this.session().use(listAll);
    } catch (error) {
      const settings = 'url' in this.server ? '"url" and credentials' : '"command", "args" and "env"';
      const message = this.describeFailure('is unavailable, and could not list its tools', error, this.latest);
      throw new YnuoError('mcp_unavailable', `${message}\nCheck the server, and its ${settings}.`);
    }
  }

  /** Throws a `ToolError` only where the call has had no effect. */
  async call(
    tool: Definition,
    args: Record<string, unknown>,
    context: ToolContext,
    trustErrors: boolean,
  ): Promise<unknown> {
    const result = await this.send(tool, args, context, true);
    if (!result.isError) return this.secrets.redactResult(resultOf(await withSavedImages(result, context)));
    const text = errorTextOf(result);
    const message = clip(this.secrets.redactMessage(text), maxMessageLength);
    // Servers turn any exception into `isError`, also one that came after the effect.
    throw trustErrors || refusesArguments(text, tool.name)
      ? new ToolError(message, { retryable: false })
      : new Error(message);
  }

  async close(): Promise<void> {
    await Promise.all([...this.open].map((session) => session.close()));
  }

  private async send(
    tool: Definition,
    args: Record<string, unknown>,
    context: ToolContext,
    mayRenew: boolean,
  ): Promise<CallToolResult> {
    const { name } = tool;
    let session: McpSession | undefined;
    try {
      session = this.session();
      await untilReady(session, context);
      context.signal.throwIfAborted();
    } catch (error) {
      throw new ToolError(this.describeFailure('is unavailable', error, session));
    }
    try {
      const params = { name, arguments: args, _meta: { 'ynuo/requestId': context.requestId } };
      return await session.use((client) =>
        client.callTool(params, {
          // The signal carries the tool's timeout. The SDK's own would cut it at 60 s.
          signal: context.signal,
          timeout: 2 ** 31 - 1,
          onprogress: ({ progress, total, message }) =>
            context.progress?.(toJson({ progress, total, message: message && this.secrets.redactMessage(message) })),
          // It says which arguments also go in headers. The SDK would report a write with an unfit result as refused.
          toolDefinition: { ...tool, outputSchema: undefined },
        }),
      );
    } catch (error) {
      const kind = failureKindOf(error);
      if (kind === 'expired' && mayRenew) return this.send(tool, args, context, false);
      if (kind === 'unknown') throw new Error(this.describeFailure(`gave no result for "${name}"`, error, session));
      if (kind === 'not_taken') throw new ToolError(this.describeFailure('is unavailable', error));
      throw new ToolError(this.describeFailure(`did not take the call of "${name}"`, error), { retryable: false });
    }
  }

  private session(): McpSession {
    if (!this.isInUse()) throw new Error('The worker is shutting down');
    if (this.latest && !this.latest.ended) return this.latest;
    const session: McpSession = new McpSession(this.server, this.authorization, () => this.open.delete(session));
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

function untilReady(session: McpSession, { deadline, signal }: ToolContext): Promise<unknown> {
  let timer: NodeJS.Timeout | undefined;
  let giveUp = (): void => {};
  return new Promise((resolve, reject) => {
    giveUp = () => reject(new Error('It has not answered'));
    if (deadline) timer = setTimeout(giveUp, deadline - deadlineMargin - Date.now());
    signal.addEventListener('abort', giveUp);
    session.ready.then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  });
}

/** Not the SDK's `listTools`, which takes few pages and may answer from its cache. */
async function listAll(client: Client): Promise<Definition[]> {
  const tools = new Map<string, Definition>();
  const cursors = new Set<string>();
  for (let cursor: string | undefined; ; ) {
    const page = await client.request({ method: 'tools/list', params: { cursor } });
    for (const tool of page.tools) tools.set(tool.name, tool);
    cursor = page.nextCursor;
    if (!cursor) return [...tools.values()];
    if (cursors.has(cursor) || cursors.size >= maxPages || tools.size > maxTools) {
      throw new Error(`The list does not end: it repeats a page, or has over ${maxPages} pages or ${maxTools} tools.`);
    }
    cursors.add(cursor);
  }
}
