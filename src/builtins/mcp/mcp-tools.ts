import type { Tool as Definition } from '@modelcontextprotocol/client';
import type { RemoteSource } from '../../define/tools/source-loader.js';
import type { Tool, ToolSource } from '../../define/tools/tool.js';
import { checkNames, isTaken, optionsFor } from '../../define/tools/tool-set-options.js';
import type { Connection } from './connection.js';
import { allowingBlocks } from './content.js';
import { checkOptions, type McpOptions, type McpToolOptions } from './options.js';

/** A command may have its server to install first. */
const startTimeouts = { http: 10_000, stdio: 30_000 };

/** The tools of an MCP server, for an agent's `tools`. A worker connects as it starts, and disconnects as it stops. */
export function mcpTools(options: McpOptions): ToolSource {
  checkOptions(options);
  const { prefix = '' } = options;
  let connection: Connection | undefined;
  // Workers in one process may share an agent. Each closes once for each load, a failed one too.
  let users = 0;

  const source: RemoteSource = {
    name: options.name,
    startTimeout: startTimeouts['url' in options ? 'http' : 'stdio'],
    named: [...(options.only ?? []), ...Object.keys(options.tools ?? {})].map((name) => prefix + name),
    fallbacks: [options.defaults, ...Object.values(options.tools ?? {})]
      .map((tool) => tool?.fallback)
      .filter((fallback) => typeof fallback === 'object'),
    async load() {
      users++;
      const { Connection } = await import('./connection.js');
      connection ??= new Connection(options, () => users > 0);
      return toTools(await connection.listTools(), options, connection);
    },
    async close() {
      if (users > 0 && --users === 0) await connection?.close();
    },
    optionsFor(name) {
      const own = name.slice(prefix.length);
      if (!name.startsWith(prefix) || !isTaken(own, options)) return undefined;
      const { trustErrors: _, ...given } = optionsFor<McpToolOptions>(own, options);
      return given;
    },
  };
  return source;
}

/** A server's definitions as ordinary tools, with the user's options. */
function toTools(definitions: Definition[], options: McpOptions, connection: Connection): Tool[] {
  // A tool that runs only as an MCP task cannot answer a plain call.
  const callable = definitions.filter(({ execution }) => execution?.taskSupport !== 'required');
  const names = callable.map(({ name }) => name);
  checkNames(options, names, `the MCP server "${options.name}"`);
  return callable
    .filter(({ name }) => isTaken(name, options))
    .map((definition) => {
      const { name, title, description, inputSchema, outputSchema, annotations } = definition;
      const { trustErrors = false, ...given } = optionsFor<McpToolOptions>(name, options);
      const hints = options.trustReadOnlyHints ? annotations : undefined;
      const { effect = hints?.readOnlyHint ? 'read' : 'write' } = given;
      return {
        name: `${options.prefix ?? ''}${name}`,
        description: description?.trim() || title?.trim() || annotations?.title?.trim() || name,
        domain: options.name,
        input: inputSchema,
        output: allowingBlocks(outputSchema),
        effect,
        // `delivery` holds for the user's undo too, of which the server's hint says nothing.
        delivery: effect === 'read' || (hints?.idempotentHint && !given.compensate) ? 'at-least-once' : 'at-most-once',
        untrusted: true,
        ...given,
        run: (args, context) => connection.call(definition, args, context, trustErrors || effect === 'read'),
      };
    });
}
