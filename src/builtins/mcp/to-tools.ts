import type { Tool as Definition } from '@modelcontextprotocol/sdk/types.js';
import { YnuoError } from '../../core/errors.js';
import { suggest } from '../../core/suggest.js';
import type { Tool } from '../../define/tools/tool.js';
import type { Connection } from './connection.js';
import { allowingBlocks } from './content.js';
import type { McpOptions, McpToolOptions } from './options.js';

/** A server's definitions as ordinary tools, with the user's options. */
export function toTools(definitions: Definition[], options: McpOptions, connection: Connection): Tool[] {
  // A tool that runs only as an MCP task cannot answer a plain call.
  const callable = definitions.filter(({ execution }) => execution?.taskSupport !== 'required');
  checkNames(options, callable);
  const own = new Map(Object.entries(options.tools ?? {}));
  return callable
    .filter(({ name }) => (options.only?.includes(name) ?? true) && !options.except?.includes(name))
    .map(({ name, title, description, inputSchema, outputSchema, annotations }) => ({
      name: `${options.prefix ?? ''}${name}`,
      description: description?.trim() || title?.trim() || annotations?.title?.trim() || name,
      domain: options.name,
      input: inputSchema,
      output: allowingBlocks(outputSchema),
      effect: options.trustReadOnlyHints && annotations?.readOnlyHint ? 'read' : 'write',
      ...defined(options.defaults),
      ...defined(own.get(name)),
      run: (args, context) => connection.call(name, args, context),
    }));
}

/** An `approval: undefined` must not switch the default's off. */
function defined(options: McpToolOptions = {}): McpToolOptions {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

/** A misspelt name would silently drop an approval, or let in a tool that was meant to stay out. */
function checkNames({ name: server, only = [], except = [], tools = {} }: McpOptions, definitions: Definition[]): void {
  const known = definitions.map(({ name }) => name);
  for (const [option, names] of Object.entries({ only, except, tools: Object.keys(tools) })) {
    const missing = names.find((name) => !known.includes(name));
    if (missing === undefined) continue;
    throw new YnuoError(
      'unknown_tool',
      `"${option}" names the tool "${missing}", which the MCP server "${server}" lacks.${suggest(missing, known)}`,
    );
  }
}
