// What a caller may see of a turn's calls. The history and the live reply are both made from this.
import type { Task } from '../../client/index.js';
import type { Value } from '../../core/contracts/common.js';
import type { CallStatus, SessionRequest, TurnRecord } from '../../core/conversation.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { Caller } from '../common/callers.js';
import { type Answered, type Approval, permittedApprovals, whyNotCaller } from './approvals.js';
import type { Write } from './event-stream.js';
import { type HandlerOptions, shownTools } from './options.js';

export interface PageCall {
  /** Its request ID, so a replay or a retry updates the part that the page has. */
  id: string;
  tool: string;
  title?: string;
  status: CallStatus;
  /** The ID of the user's message in whose reply it stands. */
  after?: string;
  input: Json;
  output: Json;
  /** Where the caller was asked. */
  approvalId?: string;
  /** The tool has been called, and has not returned. */
  isRunning?: boolean;
}

const errorTexts: Partial<Record<CallStatus, string>> = { failed: 'The call failed.', undone: 'The call was undone.' };

export async function pageCalls(options: HandlerOptions, caller: Caller, turn: TurnRecord): Promise<PageCall[]> {
  const task = options.client.task(turn.taskId);
  const shown = shownTools(options);
  const calls = new Map<string, PageCall & { position: number }>();
  for (const { request, position, until: after, wasRefused } of turn.requests) {
    if (request.kind !== 'approval') continue;
    const { requestId: id, tool } = request;
    const own = await findOwnApproval(options, caller, task, request);
    if (!own && !shown.has(tool)) continue;
    const status = wasRefused ? 'failed' : statusOfRequest(request, turn, own !== undefined);
    const input = own?.args ?? (shown.get(tool)?.args ? request.args : undefined) ?? {};
    const title = shown.get(tool)?.title;
    calls.set(id, { id, tool, title, status, after, input, output: null, approvalId: own?.id, position });
  }
  for (const { requestId: id, tool, after, position, args, output, isInDoubt, status: recorded } of turn.calls) {
    const [asked, wanted] = [calls.get(id), shown.get(tool)];
    // A call may need a new approval before its next attempt.
    if ((!asked && !wanted) || (asked && ['asking', 'waiting'].includes(asked.status))) continue;
    const status = recorded === 'running' && turn.ending ? (isInDoubt ? 'unknown' : 'failed') : recorded;
    calls.set(id, {
      ...{ id, tool, title: wanted?.title, position, ...asked, status, after, isRunning: status === 'running' },
      input: (wanted?.args || asked?.approvalId ? await readValue(task, args) : undefined) ?? asked?.input ?? {},
      output: (wanted?.result && status === 'done' ? await readValue(task, output) : undefined) ?? null,
    });
  }
  return [...calls.values()].sort((a, b) => a.position - b.position);
}

async function findOwnApproval(
  options: HandlerOptions,
  caller: Caller,
  task: Task,
  request: Approval,
): Promise<Approval | undefined> {
  if (whyNotCaller(request, caller)) return undefined;
  return (await permittedApprovals(options, caller, task, [request]))[0];
}

/** For a call that the ledger doesn't have. */
function statusOfRequest({ outcome }: SessionRequest, { ending }: TurnRecord, isOwn: boolean): CallStatus {
  if (outcome === 'rejected') return 'declined';
  if (ending || (outcome !== 'open' && outcome !== 'approved')) return 'withdrawn';
  if (outcome === 'approved') return 'running';
  return isOwn ? 'asking' : 'waiting';
}

async function readValue(task: Task, value?: Value): Promise<Json | undefined> {
  return value && ('inline' in value ? value.inline : task.read(value.ref));
}

/** The nearest of the AI SDK's states. One that is unknown has none, since either would be a claim. */
export function outcomeOf({ status, output }: PageCall): (JsonObject & { state: string }) | undefined {
  const errorText = errorTexts[status];
  if (errorText) return { state: 'output-error', errorText };
  if (status === 'done') return { state: 'output-available', output };
  return status === 'declined' || status === 'withdrawn' ? { state: 'output-denied' } : undefined;
}

/** The AI SDK has no state for a call that is undone or unknown, so this part stands beside each tool part. */
export function statusPart({ id, status }: PageCall): { type: string; id: string; data: JsonObject } {
  return { type: 'data-call', id, data: { status } };
}

/** Tells the page of each change in the calls of one reply. */
export class ReplyCalls {
  readonly #told = new Map<string, PageCall>();
  /** `useChat` would add a second part for a call that is announced again in a later step. */
  readonly #held: Set<string>;
  #hasCallsInStep: boolean;

  constructor(
    private readonly write: Write,
    private readonly messageId: string,
    private readonly answered: Answered[],
    held: string[],
  ) {
    this.#held = new Set(held.filter((id) => !answered.some(({ toolCallId }) => toolCallId === id)));
    this.#hasCallsInStep = held.length > 0;
  }

  get areRunning(): boolean {
    return [...this.#told.values()].some(({ isRunning }) => isRunning);
  }

  update(calls: PageCall[]): void {
    for (const call of calls) {
      const { id, after = this.messageId } = call;
      const answer = this.answered.find(({ toolCallId }) => toolCallId === id);
      if (after !== this.messageId && !answer && !this.#held.has(id)) continue;
      if (call.status !== 'asking') this.#tell(call);
      // The log may not yet have the verdict that this request has brought.
      else if (answer?.settled && answer.id === call.approvalId)
        this.#tell({ ...call, status: answer.approved ? 'running' : 'declined' });
    }
  }

  requestApprovals(approvals: Approval[], titleOf: (tool: string) => string | undefined): void {
    // `useChat` posts an approval only once every call of the last step has an outcome or an answer.
    const others = [...this.#told.values()].filter(({ id }) => !approvals.some(({ requestId }) => requestId === id));
    if (approvals.length > 0 && others.some((call) => !outcomeOf(call))) this.startStep();
    for (const { id: approvalId, requestId: id, tool, args: input = {} } of approvals) {
      this.#held.delete(id);
      this.#told.delete(id);
      this.#tell({ id, tool, title: titleOf(tool), status: 'asking', input, output: null });
      this.write({ type: 'tool-approval-request', approvalId, toolCallId: id });
    }
  }

  /** A page that sends by itself after finished calls or an answered approval looks only at the last step. */
  startStep(): void {
    if (this.#hasCallsInStep) this.write({ type: 'start-step' });
    this.#hasCallsInStep = false;
  }

  #tell(call: PageCall): void {
    const { id: toolCallId, tool: toolName, input, title } = call;
    const before = this.#told.get(toolCallId);
    this.#told.set(toolCallId, call);
    if (before?.status === call.status) return;
    if (!this.#held.has(toolCallId)) {
      this.write({ type: 'tool-input-available', toolCallId, toolName, input, title, providerExecuted: true });
      this.#held.add(toolCallId);
      this.#hasCallsInStep = true;
    }
    const { state, ...outcome } = outcomeOf(call) ?? {};
    if (state) this.write({ type: `tool-${state}`, toolCallId, ...outcome });
    this.write(statusPart(call));
  }
}
