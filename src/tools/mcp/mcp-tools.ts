import type { ToolSource } from '../tool.js';
import type { Connection } from './connection.js';
import { checkOptions, type McpOptions } from './options.js';
import { toTools } from './to-tools.js';

/** The tools of an MCP server, for an agent's `tools`. A worker connects as it starts, and disconnects as it stops. */
export function mcpTools(options: McpOptions): ToolSource {
  checkOptions(options);
  let connection: Connection | undefined;
  // Workers in one process may share an agent, so the server runs until the last of them has closed it.
  let users = 0;

  async function close(): Promise<void> {
    if (users === 0 || --users > 0) return;
    const last = connection;
    connection = undefined;
    await last?.close();
  }

  return {
    name: options.name,
    close,
    async load() {
      const { Connection } = await import('./connection.js');
      connection ??= new Connection(options);
      users++;
      try {
        return toTools(await connection.listTools(), options, connection);
      } catch (error) {
        await close();
        throw error;
      }
    },
  };
}
