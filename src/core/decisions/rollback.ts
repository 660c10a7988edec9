// The tally of a rollback that the Temporal UI shows.
import type { Write } from '../contracts/calls.js';
import { clip } from '../json.js';
import type { State } from '../state.js';
import type { Effect, TaskResult } from '../task.js';

const leftListed = 10;

export function countUndo(state: State, { stepId, tool, item, args }: Write, problem: string | undefined): void {
  state.rolledBack ??= { undone: 0, leftCount: 0, left: [] };
  const { rolledBack } = state;
  if (problem === undefined) rolledBack.undone += 1;
  else if (rolledBack.leftCount++ < leftListed)
    rolledBack.left.push({ stepId, tool, item, args, status: 'applied', message: clip(problem, 300) });
}

/** At the end, the ledger's account replaces the tally. A long list of effects leaves out undone writes first. */
export function countEffects(state: State, { status, effects, effectsOmitted = 0 }: TaskResult): void {
  if (status === 'done' || state.begun?.profile.dryRun || state.lineage || effects.length === 0) return;
  const left = effects.filter((effect: Effect) => effect.status !== 'undone');
  const total = effects.length + effectsOmitted;
  const undone = left.length < effects.length ? total - left.length : (state.rolledBack?.undone ?? 0);
  state.rolledBack = { undone, leftCount: total - undone, left: left.slice(0, leftListed) };
}
