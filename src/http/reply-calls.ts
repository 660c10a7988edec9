import type { Answered, Approval } from './approvals.js';
import type { Write } from './event-stream.js';
import { outcomeOf, type PageCall, statusPart } from './page-calls.js';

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
