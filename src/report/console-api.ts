// What the console's page and its handler say to each other. Both come from one build, so this is no public contract.
import type { SessionMessage, StreamPart } from '../core/conversation.js';
import type { Json, JsonObject } from '../core/json.js';
import type { Approvers, TaskState, Wait } from '../core/task.js';
import type { Snapshot } from './types.js';

/** The query parameter that names a call, and the header without which none is answered. */
export const callParameter = 'ynuo';
export const consoleHeader = 'x-ynuo-console';
/** The most tasks or requests in one list. */
export const maxListed = 1_000;

export interface OfferedAgent {
  name: string;
  templates: { name: string; description?: string; inputs: JsonObject }[];
}

/** Comes inside the page. */
export interface ConsoleSetup {
  user: string;
  scope: { principal?: string; agent?: string };
  agents?: OfferedAgent[];
}

export interface OpenRequest {
  /** The task through which it is settled. */
  task: string;
  wait: Wait;
  /** Its arguments are stored apart or masked, so `request` must be read before anyone decides. */
  isPartial: boolean;
  agent?: string;
  principal?: string;
  goal?: string;
}

export interface ListedTask {
  id: string;
  agent?: string;
  goal?: string;
  state: TaskState;
  /** It has a request open. */
  asks: boolean;
  startedAt: string;
  endedAt?: string;
}

export interface Listing<Item> {
  items: Item[];
  hasMore: boolean;
}

/** Sent with GET. */
export interface Reads {
  inbox(input: { count: number }): Listing<OpenRequest>;
  tasks(input: { count: number; open: boolean }): Listing<ListedTask>;
  /** `isBilled` says that the handler has no store, so that each such read is a query. */
  task(input: { task: string }): { snapshot: Snapshot; requests: OpenRequest[]; uiLink?: string; isBilled: boolean };
  /** With `wait`, it answers once there is news, or after some seconds. */
  log(input: { task: string; after: number; wait: boolean; text: boolean }): { parts: StreamPart[]; ended?: boolean };
  value(input: { task: string; ref: string }): Json;
  /** The whole arguments or plan of an open request, with the real values. */
  request(input: { task: string; id: string }): Json;
  messages(input: { agent?: string; session: string }): SessionMessage[];
}

/** Sent with POST. None names who decides: the handler knows that. */
export interface Commands {
  /** Gives who must yet approve, where the request stays open. */
  approve(input: { task: string; id: string; args?: Json; reason?: string }): Approvers | null;
  reject(input: { task: string; id: string; reason?: string }): null;
  answer(input: { task: string; id: string; value: Json }): null;
  resolve(input: { task: string; id: string; outcome: 'happened' | 'absent' | 'skip'; output?: Json }): null;
  pause(input: { task: string }): null;
  resume(input: { task: string }): null;
  replan(input: { task: string; reason: string; plan?: Json }): null;
  abort(input: { task: string; rollback: boolean; reason?: string }): null;
  start(input: {
    id: string;
    agent?: string;
    goal?: string;
    template?: string;
    inputs?: Json;
    plan?: Json;
    approvePlan?: boolean;
  }): { task: string };
  send(input: { id: string; agent?: string; session: string; text: string }): { task: string };
}
