import { setTimeout as sleep } from 'node:timers/promises';
import { ToolError } from '../core/errors.js';
import type { Tool, ToolContext } from '../define/tools/tool.js';
import { digest } from '../platform/digest.js';
import type { Case } from './case.js';
import { Faults, inject } from './faults.js';
import { Stubs } from './stubs.js';

/** Wraps tools for one run: injects its faults and stubs, and blocks real writes that the user did not allow. */
export class EvalTools {
  readonly faults: Faults;
  /** The writes that the run tried without a stub or `--real-writes`. */
  readonly blocked = new Set<string>();
  private readonly wrapped = new Map<Tool, Tool>();
  /** By request ID: the calls that reached the real tool, with their undos, and the results of those that didn't. */
  private readonly real = new Set<string>();
  private readonly stubbed = new Map<string, unknown>();
  private readonly slotsInUse = new Map<string, number>();

  constructor(
    testCase: Pick<Case, 'stubs' | 'faults'>,
    private readonly realWrites: string[],
    private readonly stubs = new Stubs(testCase),
  ) {
    this.faults = new Faults(testCase.faults);
  }

  wrap(tool: Tool): Tool {
    const known = this.wrapped.get(tool);
    if (known) return known;
    const { compensate, reconcile, fallback } = tool;
    const wrapped: Tool = {
      ...tool,
      // A resource's workflow and queue are shared with real tasks, so the run keeps the cap by itself.
      resource: undefined,
      run: (args, context) => {
        const fault = this.faults.next(tool.name, args);
        const call = (): Promise<unknown> => this.call(tool, args, context);
        return fault ? inject(fault, call, context.signal) : call();
      },
      compensate:
        compensate &&
        ((args, output, context) =>
          this.real.has(context.requestId) ? compensate.call(tool, args, output, context) : this.stubs.undo(context)),
      reconcile:
        reconcile &&
        ((args, context) => {
          if (this.real.has(context.requestId)) return reconcile.call(tool, args, context);
          if (this.stubs.isInDoubt(context)) return { outcome: 'unknown' };
          const output = this.stubbed.get(context.requestId);
          return output === undefined ? { outcome: 'absent' } : { outcome: 'happened', output };
        }),
    };
    this.wrapped.set(tool, wrapped);
    if (typeof fallback === 'object') wrapped.fallback = this.wrap(fallback);
    return wrapped;
  }

  private async call(tool: Tool, args: unknown, context: ToolContext): Promise<unknown> {
    const { requestId } = context;
    const stub = await this.stubs.answer(tool, args, context);
    if (stub !== undefined) {
      this.stubbed.set(requestId, stub);
      return stub;
    }
    if (tool.effect !== 'read' && !this.realWrites.includes(tool.name)) {
      this.blocked.add(tool.name);
      throw new ToolError('This write is switched off.', { retryable: false });
    }
    this.real.add(requestId).add(digest(requestId, 'undo'));
    return this.withSlot(tool, context, () => tool.run(args, context));
  }

  private async withSlot({ resource }: Tool, { context, signal }: ToolContext, run: () => unknown): Promise<unknown> {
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
