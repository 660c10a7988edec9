import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { toMilliseconds } from '../core/durations.js';
import { ToolError } from '../core/errors.js';
import { canonicalJson, isObject, type Json, toJson } from '../core/json.js';
import type { Reconciled, Tool, ToolContext } from '../define/tools/tool.js';
import { digest } from '../platform/digest.js';
import { validate } from '../platform/schemas/schema.js';
import { Queues } from '../rehearsal/recording.js';
import { noResult, type Rehearsal, type RehearsedCall } from '../runtime/rehearsal.js';
import { describeCall, matchesCall } from './calls.js';
import type { CallStub, Case, Fault } from './case-schema.js';

/** The rehearsal of one run, with its faults and stubs. */
export class EvalTools implements Rehearsal {
  readonly faults: Faults;
  readonly realWrites: Rehearsal['realWrites'];
  /** The writes that the run tried without a stub, a `simulate` or `--real-writes`. */
  readonly blocked = new Set<string>();
  private readonly copies = new Map<Tool, Tool>();
  private readonly resources = new Map<Tool, Tool['resource']>();
  /** By request ID: the results of the calls that didn't reach the real tool. */
  private readonly results = new Map<string, unknown>();
  private readonly slotsInUse = new Map<string, number>();

  constructor(
    testCase: Pick<Case, 'stubs' | 'faults'>,
    realWrites: string[],
    private readonly stubs = new Stubs(testCase),
  ) {
    this.faults = new Faults(testCase.faults);
    this.realWrites = { tools: realWrites, made: new Set() };
  }

  /** A resource's workflow and queue are shared with real tasks, so the run keeps the cap by itself. */
  withoutResource(tool: Tool): Tool {
    const known = this.copies.get(tool);
    if (known) return known;
    const copy: Tool = { ...tool, resource: undefined };
    this.copies.set(tool, copy);
    this.resources.set(copy, tool.resource);
    if (typeof tool.fallback === 'object') copy.fallback = this.withoutResource(tool.fallback);
    return copy;
  }

  intercept(call: RehearsedCall, proceed: () => Promise<unknown>): unknown {
    const { tool, args, context, isUndo } = call;
    if (isUndo) return this.stubs.undo(context) ?? proceed();
    const fault = this.faults.next(tool.name, args);
    const answer = (): Promise<unknown> => this.answer(call, proceed);
    return fault ? inject(fault, answer, context.signal) : answer();
  }

  lookUp(context: ToolContext): Reconciled {
    if (this.stubs.isInDoubt(context)) return { outcome: 'unknown' };
    const output = this.results.get(context.requestId);
    return output === undefined ? { outcome: 'absent' } : { outcome: 'happened', output };
  }

  private async answer({ tool, args, context }: RehearsedCall, proceed: () => Promise<unknown>): Promise<unknown> {
    const stub = await this.stubs.answer(tool, args, context);
    const result = stub === undefined ? await this.withSlot(tool, context, proceed) : stub;
    if (result === noResult) {
      this.blocked.add(tool.name);
      throw new ToolError('This write is switched off.', { retryable: false });
    }
    if (tool.effect !== 'read' || stub !== undefined) this.results.set(context.requestId, result);
    return result;
  }

  private async withSlot(tool: Tool, { context, signal }: ToolContext, run: () => unknown): Promise<unknown> {
    const resource = this.resources.get(tool);
    if (!resource) return run();
    const name = typeof resource.name === 'function' ? resource.name(context) : resource.name;
    const inUse = (): number => this.slotsInUse.get(name) ?? 0;
    while (inUse() >= resource.limit) await sleep(20, undefined, { signal });
    this.slotsInUse.set(name, inUse() + 1);
    try {
      return await run();
    } finally {
      this.slotsInUse.set(name, inUse() - 1);
    }
  }
}

// Chooses what stands in for a call.

interface StubHooks {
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
    const queues = new Queues<CallStub>();
    for (const stub of testCase.calls ?? []) queues.add(canonicalJson([stub.tool, stub.args ?? {}]), stub);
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

/** The faults of one run, each with its own count of the attempts that it matches. */
class Faults {
  private readonly counts = new Map<Fault, number>();
  private readonly fired = new Set<Fault>();

  constructor(private readonly faults: Fault[]) {}

  /** Counts an attempt, and gives the first fault that hits it. */
  next(tool: string, args: unknown): Fault | undefined {
    const hits = this.faults.filter((fault) => {
      if (!matchesCall({ tool, args }, fault)) return false;
      const count = (this.counts.get(fault) ?? 0) + 1;
      this.counts.set(fault, count);
      return fault.nth === undefined || [fault.nth].flat().includes(count);
    });
    if (hits[0]) this.fired.add(hits[0]);
    return hits[0];
  }

  unfired(): Fault[] {
    return this.faults.filter((fault) => !this.fired.has(fault));
  }
}

/** `call` does what the tool would have done without the fault. */
async function inject(fault: Fault, call: () => Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  switch (fault.kind) {
    case 'transient':
      throw new ToolError(fault.message ?? 'HTTP 503: Service Unavailable');
    case 'permanent':
      throw new ToolError(fault.message ?? 'HTTP 400: Bad Request', { retryable: false });
    case 'rate_limit':
      throw new ToolError(fault.message ?? 'HTTP 429: Too Many Requests', {
        retryAfter: toMilliseconds(fault.retryAfter ?? '1s'),
      });
    case 'timeout':
      if (!signal.aborted) await once(signal, 'abort');
      throw signal.reason;
    case 'lost_reply':
      await call();
      // Not a ToolError, which would say that nothing happened.
      throw new Error(fault.message ?? 'The connection was reset.');
    case 'empty':
      return emptied(await call());
    case 'result':
      return structuredClone(fault.result);
  }
}

/** Keeps the shape and the numbers, such as a status of 200, and loses every text and list. */
function emptied(value: unknown): unknown {
  if (typeof value === 'string') return '';
  if (Array.isArray(value)) return [];
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, emptied(inner)]))
    : value;
}
