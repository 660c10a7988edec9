// What the console reads of the store. Times are in milliseconds since the epoch.
import type { TaskEvent } from '../events.js';
import type { JsonObject } from '../json.js';
import type { Labels } from '../labels.js';
import type { Principal, TaskState, Wait } from '../task.js';
import type { CapUse } from './controls.js';

/** The label of a task that somebody has started for another principal. */
export const starterLabel = 'started_by';

/** `principal` is an ID. Both it and `agent` are the root task's. */
export interface ConsoleScope {
  namespace: string;
  principal?: string;
  agent?: string;
}

export interface Place {
  at: number;
  key: string;
}

export interface PageQuery extends ConsoleScope {
  search?: string;
  /** Narrows the list within the scope. */
  ofAgent?: string;
  limit: number;
  after?: Place;
}

/** Somebody who has put words or values into a task, and so has asked for what follows. */
export interface Requester {
  by: string;
  /** When their verdict did so. The requests that were open by then owe nothing to it. */
  since?: number;
  /** Where it was an edit: of which call. */
  edited?: { taskId: string; stepId?: string; tool: string };
}

/** What a root task says of itself and its sub-agents. */
export interface RootFacts {
  taskId: string;
  key: string;
  title: string;
  agent: string;
  principal?: string;
  permissions?: string[];
  labels?: Labels;
  dryRun?: true;
  /** Its principal, and whoever has started it or put anything into it or its sub-agents. */
  requesters: Requester[];
  startedAt: number;
}

export interface InboxQuery extends PageQuery {
  /** Who looks. Absent where they may decide nothing. */
  decider?: Principal & { mayApproveOwn?: boolean };
  kind?: Wait['kind'];
  tool?: string;
  mine?: boolean;
  newestFirst?: boolean;
}

export interface InboxCounts {
  all: number;
  mine: number;
  kinds: Partial<Record<Wait['kind'], number>>;
  tools: Record<string, number>;
  agents: Record<string, number>;
}

export interface InboxPage {
  requests: { wait: Wait; askedAt: number; root: RootFacts }[];
  next?: Place;
  matching: number;
  counts: InboxCounts;
}

/** Each is absent where there is none. */
export interface Trouble {
  failedItems?: number;
  failedUndos?: number;
  unknownWrites?: number;
  /** Writes that no rollback could reach, because the task was terminated or they landed after its end. */
  strandedWrites?: number;
  unmetGoals?: number;
  /** Why a halt, or a key in doubt, holds the task. */
  held?: string;
}

export interface TaskRow extends RootFacts {
  state: TaskState;
  asks: number;
  trouble: Trouble;
  endedAt?: number;
}

/** The rules that a call is under, apart from its approvers. A rule is absent where it doesn't apply. */
export interface CallRules {
  /** The tool's `permissions`. */
  permissions?: string[];
  /** No other write with this key is made. The key is masked. */
  once?: { key: string };
  /** `amount` is what this call would add to `used`. `used` is absent where the user's scope hides it. */
  caps?: (Omit<CapUse, 'used'> & { amount: number; used?: number })[];
  /** For each argument, the sources that it has been checked against, or `'any'`. */
  sources?: Record<string, string[] | 'any'>;
  /** The agent's policy has seen the call, and has let it pass or has asked for this approval. */
  policy?: 'passed' | 'asked';
}

/** What only the worker knows of a call that a person is asked about. */
export interface CallTerms {
  description: string;
  schema: JsonObject;
  rules: CallRules;
  /** Who has changed the arguments, and what they were at first, masked. */
  edit?: { by: string[]; before: JsonObject };
  /** Those of `rules.caps`, in their order. */
  capScopes: string[];
}

export type VerdictEvent = TaskEvent<'approved' | 'rejected' | 'answered' | 'resolved'>;

export interface RequestHistory {
  /** As it was last logged. */
  wait?: Wait;
  closedAt?: number;
  verdicts: VerdictEvent[];
}

export interface CallFacts extends Partial<Pick<CallTerms, 'description' | 'schema' | 'rules' | 'edit'>> {
  /** Where it has been sent. */
  sent?: { at?: number; attempts: number; error?: string; mayLandUntil: number; awaitedEvent?: string };
}

export interface ConsoleReads {
  readInbox(input: InboxQuery): Promise<InboxPage>;
  searchTasks(
    input: PageQuery & { only?: 'open' | 'trouble'; dryRun?: boolean },
  ): Promise<{ tasks: TaskRow[]; next?: Place }>;
  /** `own` is the key of the task itself, which may be a sub-agent's. `askedAt` has its open requests, by their IDs. */
  findRoot(input: {
    namespace: string;
    taskId: string;
    key?: string;
  }): Promise<(RootFacts & { own: string; askedAt: [id: string, at: number][] }) | null>;
  /** Here and below, `taskId` and `key` are a root task's. */
  readRequestHistory(input: { taskId: string; key: string; id: string }): Promise<RequestHistory>;
  readCallFacts(input: { taskId: string; key: string; requestId: string; kind: Wait['kind'] }): Promise<CallFacts>;
  /** Waits up to `waitFor` for the logs in scope to differ from what the mark `after` stands for. */
  awaitChange(input: ConsoleScope & { after?: string; waitFor: number }): Promise<{ mark: string; changed: boolean }>;
  /** Those of the root tasks that the store takes to be open. */
  findUnended(input: { namespace: string; taskIds: string[] }): Promise<{ taskId: string; key: string }[]>;
  /** Temporal has closed the task, at that time if it still knows, and the task could record no ending. */
  noteStopped(input: { taskId: string; key: string; at?: number }): Promise<null>;
}
