export type { ConsoleOptions, ConsoleUser } from './console-options.js';
export { createConsole } from './create-console.js';
export { createHandler } from './create-handler.js';
export type { Caller, HandlerOptions, ShownTool } from './options.js';
