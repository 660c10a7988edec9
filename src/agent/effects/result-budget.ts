// A result is in memory from when its tool starts to build it until it is stored. So a worker limits how many calls it
// runs at once of the tools that return large ones, going by each tool's latest.
import { ceilings } from '../../core/limits.js';
import type { Tool } from '../../define/tools/tool.js';
import { collectGarbageFor } from '../../platform/garbage.js';
import { isLarge } from '../../platform/json-parts.js';
import { RetryLater } from '../../runtime/retries.js';
import type { SendableDelivery } from './delivery.js';

const largeBytes = 4_000_000;
const budgetBytes = 2 * ceilings.resultBytes;
const retryDelay = 1_000;

const latestBytes = new WeakMap<Tool, number>();
const runningCalls = new Map<Tool, number>();
let lastTurn: Promise<void> = Promise.resolve();

export function noteResultSize(tool: Tool, bytes: number): void {
  latestBytes.set(tool, bytes < largeBytes ? 0 : Math.min(bytes, ceilings.resultBytes));
}

/** A call that doesn't fit goes back to its queue, where another worker may take it. That uses none of its retries. */
export async function withinResultBudget<T>(
  delivery: SendableDelivery,
  call: (delivery: SendableDelivery) => Promise<T>,
): Promise<T> {
  const { tool } = delivery;
  const expected = latestBytes.get(tool) ?? 0;
  if (expected > 0 && expected + reservedBytes() > budgetBytes)
    throw new RetryLater(`${tool.name} waits until this worker has stored other large results.`, retryDelay);
  count(tool, 1);
  let end = (): void => {};
  const ended = new Promise<void>((resolve) => {
    end = resolve;
  });
  let turn: Promise<void> | undefined;
  // Large results are copied, masked and stored one after the other, so that each is dropped as early as it can be.
  const inspect: SendableDelivery['inspect'] = async (returned) => {
    if (!turn && needsTurn(returned)) {
      turn = lastTurn;
      lastTurn = turn.then(() => ended);
    }
    await turn;
    return delivery.inspect(returned);
  };
  try {
    return await call({ ...delivery, inspect });
  } finally {
    end();
    count(tool, -1);
    const bytes = latestBytes.get(tool);
    if (bytes) setImmediate(collectGarbageFor, bytes);
  }
}

function needsTurn(returned: unknown): boolean {
  try {
    return isLarge(returned, largeBytes);
  } catch {
    // A getter threw, which the inspection reports.
    return false;
  }
}

function reservedBytes(): number {
  return [...runningCalls].reduce((sum, [tool, calls]) => sum + calls * (latestBytes.get(tool) ?? 0), 0);
}

function count(tool: Tool, change: number): void {
  const calls = (runningCalls.get(tool) ?? 0) + change;
  if (calls > 0) runningCalls.set(tool, calls);
  else runningCalls.delete(tool);
}
