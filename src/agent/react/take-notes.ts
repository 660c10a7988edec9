import { instructionsFor } from '../../runtime/instructions.js';
import { readInParts } from '../../runtime/read-in-parts.js';
import type { FittedContext } from './context/fit-context.js';
import { showSegments } from './context/segments.js';
import { blocksToRead, type StepNotes, withoutBlocks } from './context/step-notes.js';
import type { TurnContext } from './turn-context.js';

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
