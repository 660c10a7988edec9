import type { Task } from '../client/index.js';
import type { TaskEvent } from '../core/events.js';
import type { Json, JsonObject } from '../core/json.js';
import type { Answered, Approval } from './approvals.js';
import type { Write } from './event-stream.js';
import type { ShownTool } from './options.js';

/** The tool calls of a reply. A call's ID is its request ID, so a replay or a retry updates the part that it has. */
export class ReplyCalls {
  readonly #running = new Set<string>();
  readonly #announced = new Set<string>();
  /** Calls that the page holds as answered. It posts such a call again and again until it is told what came of it. */
  readonly #answered: Map<string, Answered>;
  #asks = false;

  constructor(
    private readonly write: Write,
    private readonly task: Task,
    private readonly shown: Map<string, ShownTool>,
    answered: Answered[],
  ) {
    this.#answered = new Map(answered.map((one) => [one.toolCallId, one]));
  }

  get areRunning(): boolean {
    return this.#running.size > 0;
  }

  async take({ type, data }: TaskEvent): Promise<void> {
    if ((type !== 'tool_call' && type !== 'tool_result' && type !== 'tool_outcome') || data.effect === 'undo') return;
    const { requestId: toolCallId, tool } = data;
    const shown = this.shown.get(tool);
    const answered = this.#answered.get(toolCallId);
    if (!shown && !answered) return;
    if (type === 'tool_call') {
      const input = answered?.settled?.args ?? (shown?.args ? await this.#read(data, 'input') : {});
      if (shown || answered?.settled) this.#announce(toolCallId, tool, input);
      this.#running.add(toolCallId);
      return;
    }
    // The call has started a job, and ends with a later result.
    if (data.outcome === 'pending') return;
    if (!answered && !this.#announced.has(toolCallId)) return;
    this.#running.delete(toolCallId);
    this.#announced.add(toolCallId);
    if (/^(ok|happened)/.test(String(data.outcome))) {
      const output = shown?.result ? await this.#read(data, 'output') : null;
      this.write({ type: 'tool-output-available', toolCallId, output });
    } else this.#fail(toolCallId);
  }

  requestApproval({ id, requestId, tool, args = {} }: Approval): void {
    this.#asks = true;
    this.#announce(requestId, tool, args);
    this.write({ type: 'tool-approval-request', approvalId: id, toolCallId: requestId });
  }

  /** Tells the page at once of the calls that the caller has just rejected. */
  begin(): void {
    for (const { toolCallId, approved, settled } of this.#answered.values()) {
      if (settled && !approved) this.#deny(toolCallId);
    }
  }

  /** Settles the calls whose outcome the log has not told. */
  end({ taskEnded }: { taskEnded: boolean }): void {
    for (const toolCallId of this.#running) {
      if (taskEnded) this.#fail(toolCallId);
    }
    for (const { toolCallId, settled } of this.#answered.values()) {
      if (this.#announced.has(toolCallId)) continue;
      if (!settled || taskEnded) this.#deny(toolCallId);
      // Beside a new request it stays as answered, since a running call would keep the page from posting the answer.
      else if (!this.#asks) this.#announce(toolCallId, settled.tool, settled.args ?? {});
    }
  }

  #announce(toolCallId: string, toolName: string, input: Json): void {
    this.#announced.add(toolCallId);
    this.write({ type: 'tool-input-available', toolCallId, toolName, input, title: this.shown.get(toolName)?.title });
  }

  #deny(toolCallId: string): void {
    this.#announced.add(toolCallId);
    this.write({ type: 'tool-output-denied', toolCallId });
  }

  #fail(toolCallId: string): void {
    this.#announced.add(toolCallId);
    this.write({ type: 'tool-output-error', toolCallId, errorText: 'The call did not finish.' });
  }

  async #read(data: JsonObject, name: 'input' | 'output'): Promise<Json> {
    const ref = data[`${name}Ref`];
    return typeof ref === 'string' ? this.task.read(ref) : (data[name] ?? null);
  }
}
