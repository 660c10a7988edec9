import type { AuthProvider, OAuthClientProvider } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import {
  optionProblems,
  type ToolOptions,
  type ToolSetOptions,
  toolOptions,
  toolSetOptions,
} from '../../define/tools/tool-set-options.js';

/** What a server's tool can be given, as with `defineTool`. */
export interface McpToolOptions extends ToolOptions {
  /** A result with `isError` means that the write has not happened. Default: false, so its outcome is unknown. */
  trustErrors?: boolean;
}

interface Common extends ToolSetOptions<string, McpToolOptions> {
  /** Names the server in messages, and is its tools' domain. */
  name: string;
  /**
   * Tools that the server marks `readOnlyHint` count as reads, and those that it marks `idempotentHint` may be sent again.
   * Default: false, so all are writes that are sent at most once.
   */
  trustReadOnlyHints?: boolean;
  tools?: Record<string, McpToolOptions>;
}

export interface StdioServer {
  command: string;
  args?: string[];
  /** The process gets these and a few basic variables such as PATH, not the worker's whole environment. */
  env?: Record<string, string>;
  cwd?: string;
}

export interface HttpServer {
  /** A Streamable HTTP endpoint. */
  url: string | URL;
  headers?: Record<string, string>;
  /** An OAuth provider of the MCP SDK, such as its `ClientCredentialsProvider`, or `{ token }` for a token of your own. */
  authProvider?: OAuthClientProvider | AuthProvider;
}

export type McpOptions = Common & (StdioServer | HttpServer);

const textsByName = z.record(z.string(), z.string()).optional();
const ofTool = toolOptions.extend({ trustErrors: z.boolean().optional() });
const common = toolSetOptions.extend({
  name: z.string().min(1),
  trustReadOnlyHints: z.boolean().optional(),
  defaults: ofTool.optional(),
  tools: z.record(z.string(), ofTool).optional(),
});
const stdio = common.extend({
  command: z.string().min(1),
  args: z.array(z.string()).optional(),
  env: textsByName,
  cwd: z.string().optional(),
});
const http = common
  .extend({
    url: z.coerce.string().refine(isEndpoint, 'Expected an http or https address, with any credentials in "headers"'),
    headers: textsByName,
    authProvider: z
      .custom(isAuthProvider, 'Expected an OAuthClientProvider of the MCP SDK, or an object with a "token" function')
      .optional(),
  })
  .refine(({ headers = {}, authProvider }) => !authProvider || !Object.keys(headers).some(isAuthorization), {
    message: 'Expected either an "authProvider" or an Authorization header, not both',
    path: ['authProvider'],
  });

function isEndpoint(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return ['http:', 'https:'].includes(protocol) && !username && !password;
}

function isAuthorization(header: string): boolean {
  return header.toLowerCase() === 'authorization';
}

function isAuthProvider(provider: unknown): boolean {
  return isOAuthProvider(provider) || typeof Object(provider).token === 'function';
}

export function isOAuthProvider(provider: unknown): provider is OAuthClientProvider {
  const { tokens, clientInformation } = Object(provider);
  return typeof tokens === 'function' && typeof clientInformation === 'function';
}

export function checkOptions(options: McpOptions): void {
  const problems = optionProblems('url' in Object(options) ? http : stdio, options);
  if (!problems) return;
  throw new YnuoError(
    'invalid_mcp_options',
    `mcpTools needs a "name", and either a "command" or a "url". Correct these options:\n${problems}`,
  );
}
