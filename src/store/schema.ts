import type { Generated } from 'kysely';

// Columns that hold what users, tools or models wrote are JSON text, which keeps a NUL from cutting them short.

export interface Database {
  artifacts: { ref: string; root: string; json: string };
  tasks: { key: string; root: string; task_id: string; started_at: number; record: string; snapshot: string | null };
  calls: CallRow;
  decisions: {
    key: string;
    root: string;
    path: string;
    role: string;
    reply: string;
    input_tokens: number;
    output_tokens: number;
    cost: number | null;
  };
  events: {
    position: Generated<number>;
    root: string;
    key: string;
    task_id: string;
    at: number;
    type: string;
    entry: string;
  };
  secrets: { root: string; placeholder: string; digest: string; value: string };
}

export interface CallRow {
  request_id: string;
  root: string;
  path: string;
  fingerprint: string;
  effect: 'read' | 'write' | 'undo';
  state: 'sent' | 'retrying' | 'unknown' | 'done' | 'failed' | 'undone';
  /** Raised by every change, so that of two workers only one makes it. */
  version: number;
  /** The position of the event that last changed the state: the order of completion. */
  sequence: number;
  entry: string;
}
