export type { TaskRequest, TaskResult, TaskStatus } from '../core/task.js';
export { agentTask } from './agent-task.js';
export {
  abortUpdate,
  answerUpdate,
  approveUpdate,
  pauseUpdate,
  rejectUpdate,
  replanSignal,
  resolveUpdate,
  resumeUpdate,
  statusQuery,
} from './messages.js';
export { ynuoResource } from './resource.js';
export { ynuoServe } from './serve.js';
