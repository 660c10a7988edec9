export type { Caller } from './callers.js';
export type { ConsoleOptions, ConsoleUser } from './console-options.js';
export { createConsole } from './create-console.js';
export { createHandler } from './create-handler.js';
export type { HandlerOptions, ShownTool } from './options.js';
