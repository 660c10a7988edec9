export { type AiSdkOptions, fromAiSdk } from './ai-sdk/from-ai-sdk.js';
export { mcpTools } from './mcp/mcp-tools.js';
export type { McpOptions, McpToolOptions } from './mcp/options.js';
export { cleanRecords } from './records/clean-records.js';
export { makeTable } from './records/make-table.js';
export {
  type GatherOptions,
  gatherInformation,
  operateProcess,
  type ProcessOptions,
  type WriteOptions,
  writeContent,
} from './templates.js';
export { type WebCollectOptions, webCollect } from './web/web-collect.js';
