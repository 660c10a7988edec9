export { type AiSdkOptions, fromAiSdk } from './ai-sdk/from-ai-sdk.js';
export { mcpTools } from './mcp/mcp-tools.js';
export type { McpOptions, McpToolOptions } from './mcp/options.js';
export { cleanRecords } from './records/clean-records.js';
export { makeTable } from './records/make-table.js';
export { type GatherOptions, gatherInformation } from './templates/gather-information.js';
export { operateProcess, type ProcessOptions } from './templates/operate-process.js';
export { type WriteOptions, writeContent } from './templates/write-content.js';
export { type WebCollectOptions, webCollect } from './web/web-collect.js';
