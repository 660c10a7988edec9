// Chooses what stands in for a call.
import { ToolError } from '../core/errors.js';
import { canonicalJson, type Json, toJson } from '../core/json.js';
import type { Tool, ToolContext } from '../define/tools/tool.js';
import { digest } from '../platform/digest.js';
import { validate } from '../platform/schemas/schema.js';
import { describeCall, matchesCall } from './case.js';
import type { CallStub, Case } from './case-schema.js';

export interface StubHooks {
  /** Puts the real values in place of the run's placeholders, which a tool may be given. */
  reveal(args: Json): Promise<Json>;
  /** A call waits for this before its first attempt ends. */
  onCall(): Promise<void>;
}

/** The stubs of one run. A call keeps its stub through its retries. */
export class Stubs {
  /** Names the first call that had no stub and may not run. */
  problem?: string;
  /** Stubs with equal arguments, in order. Those that say most of the arguments come first. */
  private readonly queues: CallStub[][];
  private readonly chosen = new Map<string, CallStub | undefined>();

  constructor(
    private readonly testCase: Pick<Case, 'stubs' | 'calls' | 'realReads'>,
    private readonly hooks?: StubHooks,
  ) {
    const queues = new Map<string, CallStub[]>();
    for (const stub of testCase.calls ?? []) {
      const key = canonicalJson([stub.tool, stub.args ?? {}]);
      if (!queues.get(key)?.push(stub)) queues.set(key, [stub]);
    }
    this.queues = [...queues].sort(([a], [b]) => b.length - a.length).map(([, queue]) => queue);
  }

  /** Gives the stub's result or throws its failure. Gives nothing where the case leaves the call to the tool. */
  async answer(tool: Tool, args: unknown, { requestId, attempt }: ToolContext): Promise<unknown> {
    const { stubs, calls = [], realReads = true } = this.testCase;
    const call = { tool: tool.name, args: (await this.hooks?.reveal(toJson(args))) ?? args };
    if (!this.chosen.has(requestId)) {
      const queue = this.queues.find(([first]) => first && matchesCall(call, first)) ?? [];
      this.chosen.set(requestId, queue.length > 1 ? queue.shift() : queue[0]);
      await this.hooks?.onCall();
    }
    const stub = this.chosen.get(requestId);
    if (stub) return play(stub, tool, attempt);
    if (stubs.has(tool.name)) return structuredClone(stubs.get(tool.name));
    const mustHaveStub = tool.effect === 'read' ? !realReads : calls.some((other) => other.tool === tool.name);
    if (!mustHaveStub) return undefined;
    this.problem ??= `The task called ${describeCall(call)}, which is not among the case's "calls". If it should, add it there.`;
    throw new ToolError('The case has no result for this call.', { retryable: false });
  }

  /** Whether a look-up must fail to say what became of the call. */
  isInDoubt({ requestId, attempt }: ToolContext): boolean {
    return attempt <= (this.chosen.get(requestId)?.unknownAttempts ?? 0);
  }

  /** Takes the place of an undo. */
  undo({ requestId }: ToolContext): null {
    const [, stub] =
      [...this.chosen].find(([write, each]) => each?.undoError && digest(write, 'undo') === requestId) ?? [];
    if (stub?.undoError) throw new ToolError(stub.undoError, { retryable: false });
    return null;
  }
}

async function play(stub: CallStub, { output }: Tool, attempt: number): Promise<unknown> {
  // Not a ToolError, which would say that nothing happened.
  if (attempt <= (stub.unknownAttempts ?? 0)) throw new Error(stub.error ?? 'The connection was reset.');
  if (stub.error !== undefined) throw new ToolError(stub.error, { retryable: stub.retryable ?? false });
  const result = structuredClone(stub.result ?? null);
  if (!output || (await validate(output, result, { decode: 'none' })).ok) return result;
  // A file holds a date as text.
  const decoded = await validate(output, result, { decode: 'stored' });
  return decoded.ok ? decoded.value : result;
}
