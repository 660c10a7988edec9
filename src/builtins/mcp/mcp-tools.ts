import type { ToolSource } from '../../define/tools/tool.js';
import type { Connection } from './connection.js';
import { checkOptions, type McpOptions } from './options.js';
import { toTools } from './to-tools.js';

/** The tools of an MCP server, for an agent's `tools`. A worker connects as it starts, and disconnects as it stops. */
export function mcpTools(options: McpOptions): ToolSource {
  checkOptions(options);
  let connection: Connection | undefined;
  // Workers in one process may share an agent. Each closes once for each load, a failed one too.
  let users = 0;

  return {
    name: options.name,
    async load() {
      users++;
      const { Connection } = await import('./connection.js');
      connection ??= new Connection(options);
      const opened = connection;
      return toTools(await opened.listTools(), options, opened);
    },
    async close() {
      if (users === 0 || --users > 0) return;
      const last = connection;
      connection = undefined;
      await last?.close();
    },
  };
}
