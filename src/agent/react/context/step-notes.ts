// A step that is given more than fits reads it in parts before its first turn, and then works from the notes.
import { parseJson } from '../../../platform/model/read-json.js';
import { type Notes, notesHeading } from '../../../runtime/read-in-parts.js';
import type { Labelled } from '../../../runtime/split-into-parts.js';
import type { DataBlock, Segment } from './segments.js';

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
export function blocksToRead(cut: DataBlock[], canSearch: boolean): Labelled[] {
  const results = cut.filter(isMaterial).map(({ handle, text }) => ({ label: handle, value: parseJson(text) ?? text }));
  return canSearch && results.length === 1 && typeof results[0]?.value === 'string' ? [] : results;
}

/** The step's own words and its small blocks, for the reader of a part. */
export function withoutBlocks(segments: Segment[], handles: string[]): Segment[] {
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
