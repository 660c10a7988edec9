import { setTimeout as sleep } from 'node:timers/promises';
import { ToolError } from '../core/errors.js';
import type { Reconciled, Tool, ToolContext } from '../define/tools/tool.js';
import { noResult, type Rehearsal, type RehearsedCall } from '../runtime/rehearsal.js';
import type { Case } from './case-schema.js';
import { Faults, inject } from './faults.js';
import { Stubs } from './stubs.js';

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
