import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { suggest } from '../../core/suggest.js';
import type { Tool } from '../../define/tools/tool.js';

/** What a server's tool can be given, as with `defineTool`. */
export type McpToolOptions = Partial<Omit<Tool, 'name' | 'input' | 'run'>>;

interface Common {
  /** Names the server in messages, and is its tools' domain. */
  name: string;
  /** Tools that the server marks `readOnlyHint` count as reads. Default: false, so all are writes. */
  trustReadOnlyHints?: boolean;
  /** Put before each tool's name. `only`, `except` and `tools` use the names without it. */
  prefix?: string;
  only?: string[];
  except?: string[];
  /** Options for all of the server's tools. */
  defaults?: McpToolOptions;
  /** Options by tool, over `defaults`. */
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
}

export type McpOptions = Common & (StdioServer | HttpServer);

// The values are checked with the finished tool. Here a misspelt key is caught, before any server starts.
const any = z.unknown().optional();
const toolOptions = z.strictObject({
  description: any,
  useWhen: any,
  notFor: any,
  limits: any,
  domain: any,
  output: any,
  effect: any,
  timeout: any,
  retries: any,
  fallback: any,
  correctedArgs: any,
  check: any,
  delivery: any,
  reconcile: any,
  compensate: any,
  approval: any,
  permissions: any,
  resource: any,
  untrusted: any,
  unmask: any,
} satisfies Record<keyof McpToolOptions, unknown>);

const texts = z.array(z.string()).optional();
const textsByName = z.record(z.string(), z.string()).optional();
const common = z.strictObject({
  name: z.string().min(1),
  trustReadOnlyHints: z.boolean().optional(),
  prefix: z.string().optional(),
  only: texts,
  except: texts,
  defaults: toolOptions.optional(),
  tools: z.record(z.string(), toolOptions).optional(),
});
const stdio = common.extend({ command: z.string().min(1), args: texts, env: textsByName, cwd: z.string().optional() });
const http = common.extend({
  url: z.coerce.string().refine(isEndpoint, 'Expected an http or https address, with any credentials in "headers"'),
  headers: textsByName,
});

function isEndpoint(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return ['http:', 'https:'].includes(protocol) && !username && !password;
}

export function checkOptions(options: McpOptions): void {
  const schema = 'url' in Object(options) ? http : stdio;
  const { error } = schema.safeParse(options);
  if (!error) return;
  for (const issue of error.issues) {
    const known = Object.keys(issue.path.length === 0 ? schema.shape : toolOptions.shape);
    if (issue.code === 'unrecognized_keys')
      Object.assign(issue, { message: `${issue.message}.${suggest(issue.keys[0] ?? '', known)}` });
  }
  throw new YnuoError(
    'invalid_mcp_options',
    `mcpTools needs a "name", and either a "command" or a "url". Correct these options:\n${z.prettifyError(error)}`,
  );
}
