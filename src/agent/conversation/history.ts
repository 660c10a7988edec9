// What a task is told of the conversation before it. Its size stays level however long that is, and takes no model.

import type { TaskRequest } from '../../core/task.js';
import { windowOf } from '../../platform/model/config.js';
import { shortenToTokens } from '../../platform/model/shorten.js';
import { countTokens } from '../../platform/model/tokens.js';
import { placeholders } from '../../platform/redaction/spans.js';
import { LexicalIndex } from '../../platform/search/lexical-index.js';
import { sessionOf } from '../../platform/store/owners.js';
import { isConversationKept } from '../../platform/store/pruning.js';
import type { Store } from '../../platform/store/store.js';
import type { TaskRecord } from '../../platform/store/tasks.js';
import { type SessionTurn, Turns } from '../../platform/store/turns.js';
import { modelFor } from '../../runtime/ask-model.js';
import type { TaskContext } from '../../runtime/task-context.js';

const maxTokens = 12_000;
const shareOfWindow = 0.2;
/** Each of the latest turns gets this share of the tokens, the latest first. */
const recentShares = [0.35, 0.15, 0.08, 0.05, 0.04, 0.03, 0.03, 0.03];
/** Of the turns before those, the first is shown, and the ones that share most words with the new message. */
const recalledTurns = 6;
const recalledShare = 0.04;

/** The session's ended tasks, and the key of their placeholders, which the next task shares. */
export async function loadTurns(store: Store, record: TaskRecord): Promise<{ turns: SessionTurn[]; vault?: string }> {
  const session = sessionOf(record);
  const stored = session ? await new Turns(store, session).list() : [];
  const latest = stored.at(-1)?.root;
  const vault = latest && (await isConversationKept(store.db, latest)) ? latest : undefined;
  // Tasks that began a session side by side have placeholders of their own, which would stand for other values here.
  const shared = new Set(vault ? [vault] : []);
  const turns = stored.toReversed().map((turn) => {
    if (!turn.root || !shared.has(turn.root))
      return { ...turn, lines: turn.lines.map((line) => line.replace(placeholders, '(masked)')) };
    if (turn.base) shared.add(turn.base);
    return turn;
  });
  return { turns: turns.reverse(), vault };
}

/** A backend's own history as turns, each of which begins with the user. */
export function turnsOf(messages: NonNullable<TaskRequest['messages']>): SessionTurn[] {
  const turns: SessionTurn[] = [];
  for (const { role, text } of messages) {
    if (role === 'user' || turns.length === 0) turns.push({ lines: [] });
    turns.at(-1)?.lines.push(lineOf(role, text));
  }
  return turns;
}

export function lineOf(role: 'user' | 'assistant', text: string): string {
  return `${role === 'user' ? 'Asked' : 'Answered'}: ${text}`;
}

/** One text for each turn that is shown, oldest first. */
export async function compactHistory(task: TaskContext, turns: SessionTurn[]): Promise<string[]> {
  if (turns.length === 0) return [];
  const windows = (['planner', 'executor'] as const).flatMap((role) => modelFor(task, role) ?? []).map(windowOf);
  const tokens = Math.min(maxTokens, ...windows.map((window) => window * shareOfWindow));
  const older = turns.slice(0, -recentShares.length);
  const index = new LexicalIndex(older, [{ text: ({ lines }) => lines.join('\n'), weight: 1 }]);
  const related = index.search(task.record.goal).map(({ item }) => item);
  const recalled = new Set(
    [...new Set([...older.slice(0, 1), ...related, ...older.toReversed()])].slice(0, recalledTurns),
  );
  const shown: string[] = [];
  for (const [place, turn] of turns.entries()) {
    const share = recentShares[turns.length - 1 - place] ?? (recalled.has(turn) ? recalledShare : 0);
    // Masked before it is cut, since half of a secret would not be recognised.
    if (share > 0) shown.push(fitLines(await task.redactor.mask(turn.lines), tokens * share));
  }
  const left = turns.length - shown.length;
  return left > 0 ? [`(${left} other turns are not shown.)`, ...shown] : shown;
}

/** Short lines stay whole, and long ones share what is left. */
function fitLines(lines: string[], tokens: number): string {
  const fitted = new Map<number, string>();
  let room = tokens;
  const shortestFirst = [...lines.entries()].sort(([, a], [, b]) => a.length - b.length);
  for (const [done, [place, line]] of shortestFirst.entries()) {
    const text = shortenToTokens(line, Math.floor(room / (lines.length - done)));
    room -= countTokens(text);
    fitted.set(place, text);
  }
  return lines
    .map((_, place) => fitted.get(place))
    .filter(Boolean)
    .join('\n');
}
