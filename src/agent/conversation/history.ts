// What a task is told of the conversation before it. Its size stays level however long that is, and takes no model.

import type { TaskRequest } from '../../core/task.js';
import { windowOf } from '../../platform/model/config.js';
import { shareOut, shortenToTokens, tokensOf } from '../../platform/model/tokens.js';
import { placeholders } from '../../platform/redaction/spans.js';
import { LexicalIndex } from '../../platform/search.js';
import { type SessionOwner, sessionOf } from '../../platform/store/owners.js';
import { isConversationKept } from '../../platform/store/removal/pruning.js';
import { type SessionTurn, Turns } from '../../platform/store/sessions/messages.js';
import type { Store } from '../../platform/store/store.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import { modelFor } from '../../runtime/models/ask-model.js';
import type { TaskContext } from '../../runtime/task-context.js';

interface Line {
  text: string;
  /** A call without its result. */
  brief?: string;
  isUsers?: boolean;
}

interface ShownTurn {
  place: number;
  lines: Line[];
}

const maxTokens = 16_000;
const shareOfWindow = 0.2;
const recentTurns = 8;
const recalledTurns = 5;
const leastTokensOfTurn = 20;
const largeResultTokens = 500;
const longWordsTokens = 200;

/** The session's ended tasks, and the key of their placeholders, which the next task shares. */
export async function loadTurns(store: Store, record: TaskRecord): Promise<{ turns: SessionTurn[]; vault?: string }> {
  const session = sessionOf(record);
  const stored = session ? await new Turns(store, session).list() : [];
  const latest = stored.at(-1)?.root;
  const vault = latest && (await isConversationKept(store.db, latest)) ? latest : undefined;
  // Tasks that began a session side by side have placeholders of their own, which would stand for other values here.
  const shared = new Set(vault ? [vault] : []);
  const turns = stored.toReversed().map((turn) => {
    const foreign = (line: string): string => line.replace(placeholders, '(masked)');
    if (!turn.root || !shared.has(turn.root))
      return { ...turn, lines: turn.lines.map(foreign), briefs: turn.briefs?.map(foreign) };
    if (turn.base) shared.add(turn.base);
    return turn;
  });
  return { turns: turns.reverse(), vault };
}

/** The task of the session's latest message, if it has recorded no ending. It is open, or was terminated. */
export async function findUnfinishedTask(store: Store, session: SessionOwner): Promise<TaskRecord | undefined> {
  const latest = await store.messages.latest(session);
  const place = latest && (await store.tasks.locate(latest.taskId));
  return place?.hasResult === false ? store.tasks.get(place.key) : undefined;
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
  const budget = Math.min(maxTokens, ...windows.map((window) => window * shareOfWindow));
  const wanted = wantedTurns(turns, task.record.goal);
  // Masked before anything is cut, since half of a secret would not be recognised.
  const shown = await task.redactor.mask(
    candidates(turns, wanted, budget).map(({ place, turn }) => ({
      place,
      lines: turn.lines.map(
        (text, at): Line => ({ text, brief: turn.briefs?.[at] || undefined, isUsers: text.startsWith('Asked: ') }),
      ),
    })),
  );
  reduceToFit(shown, wanted, budget);
  const left = shown.filter(({ lines }) => lines.length > 0);
  return left.flatMap(({ place, lines }, at) => {
    const gap = place - (left[at - 1]?.place ?? -1) - 1;
    const text = lines.map((line) => line.text).join('\n');
    return gap > 0 ? [`(${gap} turns are not shown here. They may have changed what was said before.)`, text] : [text];
  });
}

/** The first turn, those that share most words with the new message, and the latest ones. */
function wantedTurns(turns: SessionTurn[], goal: string): Set<number> {
  const places = [...turns.keys()];
  const older = places.slice(0, -recentTurns);
  const index = new LexicalIndex(older, [{ text: (place) => turns[place]?.lines.join('\n') ?? '', weight: 1 }]);
  const related = index.search(goal).map(({ item }) => item);
  return new Set([0, ...related.slice(0, recalledTurns), ...places.slice(-recentTurns)]);
}

/** Turns that could not fit even with the user's words alone are not worth masking and counting. */
function candidates(turns: SessionTurn[], wanted: Set<number>, budget: number): { place: number; turn: SessionTurn }[] {
  const first = turns.length - budget / leastTokensOfTurn;
  return turns.flatMap((turn, place) => (place >= first || wanted.has(place) ? [{ place, turn }] : []));
}

/** Gives up what is least missed first. What the user said goes last, since it may correct anything before it. */
function reduceToFit(turns: ShownTurn[], wanted: Set<number>, budget: number): void {
  const sizeOf = ({ text }: Line): number => tokensOf(text, budget) + 1;
  const all = (): Line[] => turns.flatMap(({ lines }) => lines);
  const total = all().reduce((sum, line) => sum + sizeOf(line), 0);
  if (total <= budget) return;
  // A change voids a provider's cache of all that follows it, so much room is made at once, and lasts for some turns.
  const step = budget / 4;
  let excess = Math.ceil((total - budget) / step) * step;
  const change = (line: Line, text: string): void => {
    excess -= sizeOf(line) - (text ? sizeOf({ text }) : 0);
    line.text = text;
  };
  const older = turns.slice(0, -1);
  const others = turns.filter(({ place }) => !wanted.has(place));
  const passes: [ShownTurn[], (line: Line) => string | undefined | false][] = [
    [older, (line) => sizeOf(line) > largeResultTokens && line.brief],
    [
      turns.slice(0, -2),
      (line) => !line.brief && shortenToTokens(line.text, line.isUsers ? 2 * longWordsTokens : longWordsTokens),
    ],
    [older, (line) => line.brief],
    [others, (line) => !line.isUsers && !/^Tool \S+ \(write/.test(line.text) && ''],
    [others, () => ''],
    [turns.slice(-1), (line) => sizeOf(line) > step && line.brief],
  ];
  for (const [at, [among, reduced]] of passes.entries()) {
    // The extra room is not worth the latest results.
    if (at === passes.length - 1)
      excess = all().reduce((sum, line) => sum + (line.text ? sizeOf(line) : 0), 0) - budget;
    for (const { lines } of among) {
      if (excess <= 0) break;
      for (const line of lines) {
        const text = line.text && reduced(line);
        if (typeof text === 'string' && text.length < line.text.length) change(line, text);
      }
    }
  }
  for (const turn of turns) turn.lines = turn.lines.filter(({ text }) => text);
  if (excess <= 0) return;
  // The last answer may be the question to which the new message says "Yes".
  const last = all().at(-1) as Line;
  last.text = shortenToTokens(last.text, 2 * step);
  const rest = all().slice(0, -1);
  const share = shareOut(rest.map(sizeOf), budget - sizeOf(last));
  for (const line of rest) line.text = shortenToTokens(line.text, share - 1);
  for (const turn of turns) turn.lines = turn.lines.filter(({ text }) => text);
}
