export { YnuoError } from '../core/errors.js';
export type { Effect, Resolution, TaskEvent, TaskResult, TaskStatus, Wait } from '../core/task.js';
export {
  type CreateClientOptions,
  createClient,
  type StartOptions,
  type TaskSummary,
  type YnuoClient,
} from './create-client.js';
export type { Task } from './task.js';
