export { createHandler } from './chat/create-handler.js';
export type { HandlerOptions, ShownTool } from './chat/options.js';
export type { Caller } from './common/callers.js';
export { createConsole } from './console/create-console.js';
export type { ConsoleOptions, ConsoleUser } from './console/options.js';
