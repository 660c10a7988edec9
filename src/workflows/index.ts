import type { Workflow } from '@temporalio/workflow';
import { ynuoResource as resource } from './resource.js';
import { ynuoServe as serve } from './serve.js';

export type { TaskRequest, TaskResult, TaskStatus } from '../core/task.js';
export { agentTask } from './agent-task.js';
export * from './public-messages.js';

// A worker must register these two, but only Ynuo starts them, so their arguments are no part of the API.
export const ynuoResource: Workflow = resource;
export const ynuoServe: Workflow = serve;
