export { createHandler } from './create-handler.js';
export type { Caller, HandlerOptions, ShownTool } from './options.js';
