// A step that is given more than fits reads it in parts before its first turn, and then works from the notes.
import { parseExactJson } from '../../../core/numerals.js';
import { type Labelled, type Notes, notesHeading, readInParts } from '../../../runtime/prompts/read-in-parts.js';
import { instructionsFor } from '../../../runtime/task-context.js';
import type { TurnContext } from '../turn-context.js';
import type { FittedContext } from './fit-context.js';
import { type DataBlock, type Segment, showSegments } from './segments.js';

export interface StepNotes extends Notes {
  /** The data blocks that the notes stand in for. */
  handles: string[];
}

export const notesHandle = 'parts';

export function isMaterial({ handle }: DataBlock): boolean {
  return /^(steps|inputs|item|file\d+)\b/.test(handle);
}

/**
 * The blocks to read in parts, of those that would be cut. One long text is left to a step that has a tool to search it,
 * since such a step seldom needs all of it.
 */
function blocksToRead(cut: DataBlock[], canSearch: boolean): Labelled[] {
  const results = cut
    .filter(isMaterial)
    .map(({ handle, text }) => ({ label: handle, value: parseExactJson(text) ?? text }));
  return canSearch && results.length === 1 && typeof results[0]?.value === 'string' ? [] : results;
}

/** The step's own words and its small blocks, for the reader of a part. */
function withoutBlocks(segments: Segment[], handles: string[]): Segment[] {
  const isRead = (part: string | DataBlock): part is DataBlock =>
    typeof part !== 'string' && handles.includes(part.handle);
  return segments
    .filter(({ type, parts }) => type !== 'result' || !parts.some(isRead))
    .map(({ type, parts }) => ({
      type,
      parts: parts.map((part) => (isRead(part) ? `("${part.handle}", read in parts)` : part)),
    }));
}

export function withNotes(segments: Segment[], { handles, text, gaps }: StepNotes): Segment[] {
  const rest = withoutBlocks(segments, handles);
  const warning = gaps.length > 0 ? [`\n${gaps.join(' ')} Say so in your answer.`] : [];
  const notes: Segment = { type: 'result', parts: [`${notesHeading}:\n`, { handle: notesHandle, text }, ...warning] };
  const step = rest.findIndex(({ type }) => type === 'plan');
  return rest.toSpliced(step < 0 ? rest.length : step, 0, notes);
}

/** Reads in parts what the step is given and has no room for, and keeps the notes for its later turns. */
export async function takeNotes(
  turn: TurnContext,
  { cut, blockTokens }: FittedContext,
): Promise<StepNotes | undefined> {
  const { task, request, segments, toolbox, state } = turn;
  const results = blocksToRead(cut, !toolbox.isEmpty);
  if (results.length === 0) return undefined;
  const handles = results.map(({ label }) => label);
  const wanted = withoutBlocks(segments, handles).filter(({ type }) => type === 'goal' || type === 'plan');
  const purpose = [
    { title: "The agent's instructions", value: instructionsFor(task) },
    { title: 'Request', value: showSegments(wanted, { tokens: 500 }) },
  ];
  const caller = { role: 'executor', position: request.position, stepId: request.step.id, purpose: 'turn' } as const;
  const notes = { ...(await readInParts(task, { caller, purpose, results, tokens: blockTokens * 0.8 })), handles };
  state.notes = await task.store.artifacts.put(task.record.root, notes);
  return notes;
}
