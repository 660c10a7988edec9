// The audit: those entries of the log that say what was done, and on whose word.
import type { DecisionData, EventBody, TaskData } from '../events.js';
import type { Json, JsonObject } from '../json.js';
import type { Approval, Origin } from '../task.js';
import type { Halt, HaltScope, OperatorNote } from './controls.js';

export const attemptTypes = ['tool_call', 'tool_result', 'tool_outcome'] as const;
export const verdictTypes = ['approved', 'rejected', 'answered', 'resolved'] as const;
const otherTaskTypes = ['tool_refused', 'command', 'refused', 'message', 'event', 'blocked', 'freed'] as const;

export const auditedTypes: readonly string[] = [...attemptTypes, ...verdictTypes, ...otherTaskTypes, 'halt', 'lift'];

type TaskType = (typeof attemptTypes | typeof verdictTypes | typeof otherTaskTypes)[number];
type HaltBody<Type, Data> = { type: Type; stepId?: undefined; message: string; data: Data & JsonObject };

/** Tell them apart by `type`. Texts and values are masked, as in the log. */
export type AuditEntry = (
  | EventBody<TaskType, JsonObject>
  | HaltBody<'halt', Halt>
  | HaltBody<'lift', { id: string } & HaltScope & OperatorNote>
) & {
  /** Orders the entries of the whole store. */
  position: number;
  /** ISO 8601. */
  at: string;
  /** A halt and a lift have none, and nor has what an operator did to a write whose task is gone. */
  taskId?: string;
  /** For an attempt, a refusal, a verdict on a call, a freed key, and the halt of one tool. */
  tool?: string;
  agent?: string;
  /** The principal's ID. */
  principal?: string;
  labels?: Record<string, string>;
  dryRun?: true;
};

/** An entry must match all that is given. Times are in milliseconds since the epoch. */
export interface AuditFilter {
  taskId?: string;
  labels?: Record<string, string>;
  tool?: string;
  agent?: string;
  principal?: string;
  since?: number;
  until?: number;
}

/** How one call came about. A value that is too large to come along stays behind its `Ref`, for `task.read`. */
export interface CallTrace {
  requestId: string;
  tool?: string;
  /** The task that made the call, which may be a sub-agent's. */
  taskId: string;
  /** Its arguments. */
  input?: Json;
  inputRef?: string;
  /** What the root task was asked, as its log has it. */
  request: Partial<Omit<TaskData, 'path' | 'messageId'>> &
    Pick<AuditEntry, 'principal' | 'labels' | 'dryRun'> & { taskId: string; at: string; session?: string };
  /** Where its values came from. */
  origins: Origin[];
  /** Those under which it was sent. */
  approvals: Approval[];
  /** The decision that chose it. A call of a caller's plan has none, and nor has an undo. */
  decision?: DecisionData & { at: string; instructions?: string };
  /** Its attempts, refusals and verdicts. */
  entries: AuditEntry[];
}

export interface AuditReads {
  /** A page may be empty and still have a `next`, which is the following page's `after`. */
  readAudit(input: AuditFilter & { after: number }): Promise<{ entries: AuditEntry[]; next?: number }>;
  traceCall(input: { requestId: string }): Promise<CallTrace>;
}
