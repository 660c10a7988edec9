// What `ynuo replay --json` prints.
import type { Json } from './json.js';
import type { TaskResult, Usage } from './task.js';

export interface ReplayedWrite {
  tool: string;
  stepId: string;
  item?: number;
  /** Masked. */
  args: Json;
  /** Whose approval it needed, if anyone's. */
  approval?: string;
  outcome: 'applied' | 'undone' | 'undo_failed' | 'unknown' | 'failed';
}

export interface ReplayDifference<Write = ReplayedWrite> {
  kind: 'new' | 'gone' | 'changed';
  tool: string;
  before?: Write;
  after?: Write;
  /** For a changed write. `(approval)` and `(outcome)` stand for those fields. */
  changes?: { argument: string; from?: Json; to?: Json }[];
}

export interface ReplayedTask {
  taskId: string;
  agent: string;
  /** How the task ended, and how its replay did. */
  before: TaskResult['status'];
  after?: TaskResult['status'];
  reason?: TaskResult['reason'];
  differences: ReplayDifference[];
  /** The calls that a rule has refused in the replay alone. */
  refused: { tool: string; rule: string; message: string }[];
  /** What the record could not answer. Writes that rest on it are not compared. */
  notRehearsed: { stepId?: string; why: string }[];
}

export interface ReplayReport {
  totals: Record<'tasks' | 'same' | 'different' | 'incomplete' | 'writes' | ReplayDifference['kind'], number>;
  /** What real models took, and what they were allowed. */
  usage: Usage;
  budget: { maxTokens?: number; maxCost?: number; isSpent: boolean };
  /** Those that differ or are incomplete, in the order of their starts. */
  tasks: ReplayedTask[];
}
