import type { AuthProvider, OAuthClientProvider } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { type ToolOptions, type ToolSetOptions, toolSetFields } from '../../define/tools/tool-set-options.js';
import * as is from '../../platform/options.js';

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

const textsByName = z.record(is.text, is.text).describe('a plain object of texts');
const common = { ...toolSetFields({ trustErrors: is.flag }), name: is.filledText, trustReadOnlyHints: is.flag };
const stdio = is.options(
  { ...common, command: is.filledText, args: is.texts, env: textsByName, cwd: is.text },
  'name',
  'command',
);
const httpFields = {
  url: z
    .custom((url) => isEndpoint(String(url)))
    .describe('an http or https address, with any credentials in "headers"'),
  headers: textsByName,
  authProvider: z
    .custom(isAuthProvider)
    .describe('an OAuthClientProvider of the MCP SDK, or an object with a "token" function'),
};
const http = is
  .options({ ...common, ...httpFields }, 'name', 'url')
  .superRefine(({ headers = {}, authProvider }, context) => {
    if (authProvider && Object.keys(headers).some(isAuthorization))
      is.report(context, 'needs either an "authProvider" or an Authorization header, not both.');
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
  const given = Object(options);
  const problems = is.problemsOf('url' in given ? http : stdio, given, { hideValues: true });
  if (!('url' in given || 'command' in given)) problems.push('needs either a "command" or a "url".');
  is.refuseAny('invalid_mcp_options', 'The call of mcpTools', problems);
}
