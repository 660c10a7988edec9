import type { Generated } from 'kysely';

// Columns that hold what users, tools or models wrote are JSON text, which keeps a NUL from cutting them short.

export interface Database {
  /** One row. The ID tells workers whether they share a store. */
  store: {
    id: string;
    format: number;
    /** Where Postgres has the store, and since when. */
    place: string | null;
    placed_at: Generated<number>;
    /** Each one tells the workers to empty their caches. */
    erasures: Generated<number>;
  };
  artifacts: { ref: string; root: string; json: string };
  tasks: {
    key: string;
    root: string;
    task_id: string;
    started_at: number;
    record: string;
    /** How the task ended, and null until it has. */
    snapshot: string | null;
    /** Its latest plan, in the shape of a snapshot. The ledger and the log have the progress since. */
    checkpoint: string | null;
    /** 1 for a task that was open under the workflow of formats 1 and 2, until a worker has woken it. */
    handover: number | null;
    namespace: string;
    agent: string;
    /** Its status, time and run, and its whole result. Both are null while it is open, and after it was terminated. */
    ending: string | null;
    result: string | null;
    /** For a root task alone: when it ended, or else when it began. */
    listed_at: number | null;
    /** For a root task that may have open requests: when it made the latest. */
    asked_at: number | null;
    /** For a root task alone: what the console calls it, and the text in lower case by which that finds it. */
    title: string | null;
    search: string | null;
    /** 1 for a root task that may have failed items or unmet goals, or be held. */
    troubled: number | null;
    /** For a root task: those who have put words or values into it, each as a name or a `Requester`. */
    steered_by: string | null;
    /** For a root task that is known to have been terminated, or to have timed out. */
    stopped_at: number | null;
    /** As in its record. */
    rerun_of: string | null;
    /** 1 for a dry run and its sub-agents. */
    dry_run: number | null;
    /** These three repeat the record, the last two as digests. */
    owner: string;
    principal: string;
    session: string | null;
    /** For a task of a session that has no principal: the digest of its context. */
    context: string | null;
  };
  /** What a root task and its sub-agents had spent. `session` is set while the store has their part of the conversation. */
  pruned_tasks: {
    root: string;
    owner: string;
    principal: string;
    session: string | null;
    context: string | null;
    /** Digests of its ID and its request, by which it never runs again. Format 2 kept neither. */
    id_digest: string | null;
    request_hash: string | null;
    started_at: number;
    model_calls: number;
    input_tokens: number;
    cached_input_tokens: number;
    output_tokens: number;
    cost: number | null;
  };
  calls: CallRow;
  /** The requests of the open root tasks and their sub-agents. `kind` and `wait` are null for one that is closed. */
  requests: Pick<Database['tasks'], 'root' | 'namespace' | 'agent' | 'principal'> & {
    key: string;
    id: string;
    asked_at: number;
    /** The time and serial of the latest entry about it. */
    changed_at: number;
    serial: number;
    kind: string | null;
    tool: string | null;
    needs: string;
    /** The digests of those who have approved it, and of those who can't because it is their own. */
    agreed: string;
    requesters: string;
    search: string;
    wait: string | null;
  };
  /** While `held` is 1, no write of the task or its sub-agents can be claimed. */
  holds: { task: string; root: string; path: string; held: number; at: number };
  /** `halt` is null once it has been lifted. */
  halts: { id: string; at: number; halt: string | null };
  /** The root tasks to wake when a halt or a key's doubt ends. */
  waiters: { obstacle: string; root: string; task_id: string; namespace: string };
  /** What a write in force or in doubt holds. `scope` is the digest of a `once` key, or of a cap and its `by`. */
  reservations: {
    request_id: string;
    scope: string;
    /** A decimal numeral, and null for a key. */
    amount: string | null;
    at: number;
    in_doubt: number;
    /** 1 once another task has taken the write's result. */
    taken: Generated<number>;
  };
  /** As `reservations`, for dry runs. Here `scope` has their batch in it too. */
  rehearsed_shares: { root: string; request_id: string; scope: string; amount: string | null };
  /** `used` is the sum of the scope's reservations after `since`, so that no claim adds them all up. */
  cap_totals: { scope: string; name: string; max: string; per: number | null; since: number; used: string };
  decisions: {
    key: string;
    root: string;
    path: string;
    role: string;
    reply: string;
    input_tokens: number;
    cached_input_tokens: Generated<number>;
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
    /** For an entry of the audit that names one. */
    tool: string | null;
    /** For a verdict on a call or its refusal. The ledger finds the calls that were sent. */
    request_id: string | null;
  };
  labels: { root: string; name: string; value: string };
  secrets: {
    root: string;
    placeholder: string;
    digest: string;
    value: string;
    class: string;
    details: string;
    revision: Generated<number>;
  };
  /** `number` counts the messages that reached an open task, and is 0 for the others. */
  messages: {
    position: Generated<number>;
    key: string;
    conversation: string;
    owner: string;
    root: string;
    number: number;
    message: string;
  };
  /** `name` is a digest. `taker` is set once a step or call has taken the event. */
  outside_events: {
    position: Generated<number>;
    key: string;
    root: string;
    name: string;
    value: string;
    taker: string | null;
  };
  /** `model` is a digest. `priority` is that of the most urgent request that waits, if any does. */
  model_loads: {
    model: string;
    worker: string;
    at: number;
    running: number;
    priority: number | null;
    served_at: number;
    paused_until: number;
  };
  turns: { task: string; owner: string; session: string; at: number; summary: string };
  /** `undivided` is 1 for what tasks without a principal left in formats 1 and 2, as in `templates`. */
  notes: { id: string; owner: string; kind: string; at: number; note: string; undivided: number | null };
  /** The bytes of 32-bit floats in SQLite, and an array of them in Postgres. */
  note_vectors: { note: string; model: string; passages: string; vectors: Uint8Array | number[] };
  templates: { id: string; owner: string; status: string; at: number; template: string; undivided: number | null };
}

export interface CallRow {
  request_id: string;
  root: string;
  path: string;
  /** Of its tool and its arguments as they were stated, and as they were parsed where that differs. */
  fingerprint: string;
  parsed_fingerprint: string | null;
  effect: 'read' | 'write' | 'undo';
  state: 'sent' | 'retrying' | 'unknown' | 'done' | 'failed' | 'undone';
  /** Incremented by every change, for optimistic locking between workers. */
  version: number;
  /** The position of the call's first event. */
  began: number;
  /** The position of the event that completed the call, and 0 until then. */
  sequence: number;
  /** The resource that the call occupies, and until when at the latest. */
  resource: string | null;
  busy_until: number | null;
  entry: string;
}
