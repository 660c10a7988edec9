import { clip } from '../../../core/json.js';
import { fence } from '../../../platform/model/fence.js';
import { tokensOf } from '../../../platform/model/tokens.js';
import { foldNotice } from '../prompts/executor.js';
import type { Exchange, ObservedCall } from './exchange.js';

/** The oldest turns of a step, as one summary whose size does not grow with their number. */
export interface Fold {
  /** How often each tool's write happened. Never shortened. */
  writeCounts: [tool: string, count: number][];
  /** The latest writes and the latest other calls, a line each. */
  writes: string[];
  others: string[];
  /** The latest feedback. */
  feedback?: string;
}

/** The handle of the list of all of a step's calls. */
export const callListHandle = 'calls';

const keptWrites = 40;
const keptOthers = 15;

export function callLine({ handle, tool, arguments: args, wrote, note, result }: ObservedCall): string {
  const outcome = [note && clip(note, 60), result && clip(result.summary, 100)].filter(Boolean).join(' ');
  return `${handle}${wrote ? ' (write made)' : ''} ${tool} ${clip(args, 200)} -> ${outcome}`.replace(/\s+/g, ' ');
}

export function foldIn(fold: Fold | undefined, exchanges: Exchange[]): Fold {
  const calls = exchanges.flatMap(({ observations }) => observations);
  const writes = calls.filter(({ wrote }) => wrote);
  const writeCounts = new Map(fold?.writeCounts);
  for (const { tool } of writes) writeCounts.set(tool, (writeCounts.get(tool) ?? 0) + 1);
  return {
    writeCounts: [...writeCounts],
    writes: [...(fold?.writes ?? []), ...writes.map(callLine)].slice(-keptWrites),
    others: [...(fold?.others ?? []), ...calls.filter(({ wrote }) => !wrote).map(callLine)].slice(-keptOthers),
    feedback: exchanges.flatMap(({ feedback }) => feedback).at(-1) ?? fold?.feedback,
  };
}

/** Where `budget` is short, writes come before feedback and other calls, and later calls before earlier ones. */
export function showFold(fold: Fold, budget: number, reader?: string): string {
  const notice = foldNotice(fold.writeCounts, callListHandle, reader);
  let left = budget - tokensOf(notice + fence(callListHandle, ''));
  const latestThatFit = (lines: string[]): string[] => {
    const kept: string[] = [];
    for (const line of lines.toReversed()) {
      const tokens = tokensOf(line) + 1;
      if (tokens > left) break;
      left -= tokens;
      kept.unshift(line);
    }
    return kept;
  };
  const writes = latestThatFit(fold.writes);
  const feedback = latestThatFit(fold.feedback ? [fold.feedback] : []);
  const lines = [...writes, ...latestThatFit(fold.others)];
  return [notice, ...(lines.length > 0 ? [fence(callListHandle, lines.join('\n'))] : []), ...feedback].join('\n');
}
