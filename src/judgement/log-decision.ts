import type { TaskContext } from '../activities/task-context.js';
import { clip, type JsonObject } from '../core/json.js';
import type { Role } from '../model/config.js';
import type { Grounds } from './reply-fields.js';

export interface Decided extends Grounds {
  role: Role;
  action: string;
  by: 'rule' | 'model';
  input?: JsonObject;
}

export function logDecision(
  task: TaskContext,
  { position, stepId }: { position: string; stepId?: string },
  { role, action, by, input, reason, confidence }: Decided,
): Promise<void> {
  return task.log({
    key: position,
    stepId,
    type: 'decision',
    message: clip(`${role}: ${action}. ${reason}`, 600),
    data: { role, action, by, reason, confidence, ...(input && { input }) },
  });
}
