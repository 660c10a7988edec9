import { setTimeout as sleep } from 'node:timers/promises';
import { ToolError } from '../core/errors.js';
import type { Tool, ToolContext } from '../define/tools/tool.js';
import { digest } from '../platform/digest.js';
import type { Case } from './case.js';
import { Faults, inject } from './faults.js';

/** The tools as one run has them: with its faults and stubs, and with no real write that the user did not name. */
export class StagedTools {
  readonly faults: Faults;
  /** The writes that the run tried with neither a stub nor leave to make them. */
  readonly blocked = new Set<string>();
  private readonly staged = new Map<Tool, Tool>();
  /** By request ID: the calls that reached the real tool, with their undos, and the results of those that didn't. */
  private readonly real = new Set<string>();
  private readonly pretended = new Map<string, unknown>();
  private readonly slotsInUse = new Map<string, number>();

  constructor(
    private readonly testCase: Pick<Case, 'stubs' | 'faults'>,
    private readonly realWrites: string[],
  ) {
    this.faults = new Faults(testCase.faults);
  }

  stage(tool: Tool): Tool {
    const known = this.staged.get(tool);
    if (known) return known;
    const { compensate, reconcile, fallback } = tool;
    const staged: Tool = {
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
          this.real.has(context.requestId) ? compensate.call(tool, args, output, context) : null),
      reconcile:
        reconcile &&
        ((args, context) => {
          if (this.real.has(context.requestId)) return reconcile.call(tool, args, context);
          const output = this.pretended.get(context.requestId);
          return output === undefined ? { outcome: 'absent' } : { outcome: 'happened', output };
        }),
    };
    this.staged.set(tool, staged);
    if (typeof fallback === 'object') staged.fallback = this.stage(fallback);
    return staged;
  }

  private async call(tool: Tool, args: unknown, context: ToolContext): Promise<unknown> {
    const { requestId } = context;
    const stub = this.testCase.stubs.get(tool.name);
    if (stub !== undefined) {
      this.pretended.set(requestId, stub);
      return structuredClone(stub);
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
