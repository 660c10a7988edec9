// What a caller may see of a turn's calls. The history and the live reply are both made from this.
import type { Task } from '../client/index.js';
import type { Value } from '../core/contracts/values.js';
import type { CallStatus, SessionRequest, TurnRecord } from '../core/conversation.js';
import type { Json, JsonObject } from '../core/json.js';
import { type Approval, permittedApprovals, whyNotCaller } from './approvals.js';
import { type Caller, type HandlerOptions, shownTools } from './options.js';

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
