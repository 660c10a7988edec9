// What the console's page and its handler say to each other. Both come from one build, so this is no public contract.
// A refusal has a status of 400 or more, and a body of plain text that is worded for staff. Times are ISO 8601.
import type { CallRules, InboxCounts, Trouble } from '../core/contracts/console.js';
import type { CapUse, Halt, HaltScope } from '../core/contracts/controls.js';
import type { SessionMessage, StreamPart } from '../core/conversation.js';
import type { Json, JsonObject } from '../core/json.js';
import type { Approvers, TaskState, Wait } from '../core/task.js';
import type { Snapshot } from './types.js';

export type { CallRules, Trouble };

/** The query parameter that names a call, and the header without which none is answered. */
export const callParameter = 'ynuo';
export const consoleHeader = 'x-ynuo-console';
/** The most tasks or requests in one reply. `after` gives the ones that follow. */
export const maxListed = 200;

/**
 * `decide` settles requests. `steer` pauses, resumes, replans and aborts. `start` starts tasks, dry runs and chats.
 * `halt` halts and lifts. Everyone who is let in may `view`.
 */
export type Ability = 'view' | 'decide' | 'steer' | 'start' | 'halt';

export interface OfferedAgent {
  name: string;
  templates: { name: string; description?: string; inputs: JsonObject }[];
}

/** Comes inside the page. */
export interface ConsoleSetup {
  user: string;
  can: Ability[];
  scope: { principal?: string; agent?: string };
  agents?: OfferedAgent[];
}

/** For each action that this user may not take, the reason. `edit` is an approval with other arguments. */
export type Barred<Action extends string> = Partial<Record<Action, string>>;
export type RequestAction =
  'approve' | 'edit' | 'reject' | 'answer' | 'resolve' | 'giveReason' | 'giveResult' | 'resend';
export type TaskAction = 'pause' | 'resume' | 'replan' | 'abort' | 'undo';

export interface OpenRequest {
  /** The task through which it is settled. */
  task: string;
  /** It has the `reason`, the `origins` of the values, who has agreed (`approvers`) and what an edit misses (`sharedWith`). */
  wait: Wait;
  /** Its arguments are stored apart or masked, so `request` must be read before anyone decides. */
  isPartial: boolean;
  /** Absent for a moment, until the store has the request. */
  askedAt?: string;
  barred: Barred<RequestAction>;
  /** These are the root task's. */
  title: string;
  agent?: string;
  principal?: string;
  labels?: Record<string, string>;
}

/** What is known of a write whose outcome is unknown. Its request ID is in the `Wait`. */
export interface Doubt {
  sentAt?: string;
  attempts: number;
  /** What went wrong in the latest attempt. */
  error?: string;
  /** Until then the write may still land, so it proves nothing that the other side lacks it. */
  mayLandUntil?: string;
  /** Sentences for staff, on what to look up and which choice fits. */
  advice: string[];
}

export interface RequestDetails extends OpenRequest {
  /** The whole arguments or plan, with the real values. Null for a question. */
  value: Json;
  /** The tool's description, and the JSON Schema of its arguments. A request of an earlier release has neither, nor `rules`. */
  description?: string;
  schema?: JsonObject;
  rules?: CallRules;
  doubt?: Doubt;
  /** Where approvers have changed the arguments: who did, and the real values before the first change. */
  edit?: { by: string[]; before: JsonObject };
}

/** How a request was closed. */
export interface Settled {
  as: 'approved' | 'edited' | 'rejected' | 'answered' | 'resolved' | 'expired' | 'withdrawn';
  by?: string;
  at?: string;
  /** A sentence for staff, such as "ann approved this request." */
  message: string;
}

/** A verdict that has counted. One that has lost is refused with 409, and the text says who decided what. */
export interface Receipt {
  /** It had counted already, and the reply to that had been lost. */
  isRepeat?: true;
  /** Who must yet approve, where the request stays open. */
  stillNeeded?: Approvers;
}

export interface InboxFilter {
  /** Each word must stand in the goal, the labels, the arguments, the question or an ID. Case doesn't count. */
  search?: string;
  kind?: Wait['kind'];
  tool?: string;
  agent?: string;
  /** Only what this user may approve, answer or resolve. */
  mine?: boolean;
  /** Default: the oldest first. */
  newestFirst?: boolean;
}

export interface Paging {
  count: number;
  /** The `next` of the page before. It stays valid when entries come and go. */
  after?: string;
}

export interface Listing<Item> {
  items: Item[];
  /** Absent on the last page. */
  next?: string;
}

export interface Inbox extends Listing<OpenRequest> {
  /** How many requests match the filter, on all pages. */
  matching: number;
  /** Of all open requests in the user's scope, whatever the filter. */
  counts: InboxCounts;
}

export interface ListedTask {
  id: string;
  /** Its goal, or else its template, labels or tools. */
  title: string;
  agent?: string;
  principal?: string;
  labels?: Record<string, string>;
  /** `created` means that no worker has taken it yet. */
  state: TaskState;
  /** How many requests it has open. */
  asks: number;
  trouble: Trouble;
  startedAt: string;
  endedAt?: string;
}

export interface TaskListFilter {
  /** Each word must stand in the title, the ID or a label, which is also found as `name=value`. */
  search?: string;
  agent?: string;
  only?: 'open' | 'trouble';
  /** Dry runs in place of real tasks. */
  dryRun?: boolean;
}

export interface TaskView extends Pick<ListedTask, 'title' | 'principal' | 'labels' | 'startedAt' | 'endedAt'> {
  /** `status.warning` says so where no worker serves the task. */
  snapshot: Snapshot;
  /** With false, no worker has taken the task, so it has no plan and no log yet. */
  hasBegun: boolean;
  dryRun: boolean;
  requests: OpenRequest[];
  barred: Barred<TaskAction>;
  uiLink?: string;
  /** The handler has no store, so each such read is a query. */
  isBilled: boolean;
}

export interface ListedChat {
  /** As `messages` and `send` take it. */
  session: string;
  /** Empty where the console offers no agents by name, and none was asked for. */
  agent: string;
  title: string;
  /** Of its latest message. */
  at: string;
}

/** Sent with GET. */
export interface Reads {
  /**
   * Answers once anything in the user's scope has changed since the mark `after`, or with `changed: false` after some
   * seconds. Without `after` it answers at once. Get a mark first, then read the view, and read it again at each change.
   */
  news(input: { after?: string }): { mark: string; changed: boolean };
  inbox(input: InboxFilter & Paging): Inbox;
  /** The latest first, by when they ended or else began. */
  tasks(input: TaskListFilter & Paging): Listing<ListedTask>;
  task(input: { task: string }): TaskView;
  /** With `wait`, it answers once the task's log has news, or after some seconds. */
  log(input: { task: string; after: number; wait: boolean; text: boolean }): { parts: StreamPart[]; ended?: boolean };
  value(input: { task: string; ref: string }): Json;
  /** One request with all that is known of it, or else how it was closed. */
  request(input: { task: string; id: string }): { open: RequestDetails } | { settled: Settled };
  /** The halts that can hold a task in the user's scope. One that reaches beyond it has no `by`, and can't be lifted. */
  halts(input: Record<never, never>): (Halt & { mayLift: boolean })[];
  /** Caps span tenants, so it is null for a user whose scope is not `'all'`. */
  caps(input: Record<never, never>): CapUse[] | null;
  /** The user's own chats in the console, the latest first. */
  chats(input: { agent?: string }): ListedChat[];
  messages(input: { agent?: string; session: string }): SessionMessage[];
}

/** Sent with POST. None names who decides: the handler knows that. Each can be sent again after a lost reply. */
export interface Commands {
  approve(input: { task: string; id: string; args?: Json; reason?: string }): Receipt;
  reject(input: { task: string; id: string; reason?: string }): Receipt;
  answer(input: { task: string; id: string; value: Json }): Receipt;
  resolve(input: { task: string; id: string; outcome: 'happened' | 'absent' | 'skip'; output?: Json }): Receipt;
  pause(input: { task: string }): null;
  resume(input: { task: string }): null;
  /** Unlike the others, it counts twice if it is sent twice. */
  replan(input: { task: string; reason: string; plan?: Json }): null;
  abort(input: { task: string; rollback: boolean; reason?: string }): null;
  /** Here and below, `id` is 16 to 64 letters and digits that the page makes up, and keeps for a retry. */
  start(input: {
    id: string;
    agent?: string;
    goal?: string;
    template?: string;
    inputs?: Json;
    plan?: Json;
    labels?: Record<string, string>;
    approvePlan?: true;
    dryRun?: boolean;
  }): { task: string };
  send(input: { id: string; agent?: string; session: string; text: string }): { task: string };
  /** The user's scope is added to what it names. */
  halt(input: HaltScope & { id: string; reason: string }): Halt;
  lift(input: { halt: string; reason?: string }): null;
}
