export { mcpTools } from './mcp/mcp-tools.js';
export type { McpOptions, McpToolOptions } from './mcp/options.js';
