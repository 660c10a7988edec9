// Which writes a rollback leaves in force. A caller's plan and an abort are all or nothing, and a model's work is not.
import type { Write } from '../contracts/calls.js';
import { clip } from '../json.js';
import { isModelsWork, isSatisfied, type State, type StepRecord } from '../machine/state.js';
import { withDependencies } from '../plans/references.js';
import type { Effect, TaskResult } from '../task.js';

const allowances = ['max_tokens', 'max_cost', 'max_iterations', 'max_react_steps'];

export function undoesByGoal(state: State): boolean {
  return state.ending?.status === 'failed' && isModelsWork(state);
}

/** Nothing went wrong but that the rounds or a budget ran out. */
export function hasOnlyRunOut({ steps }: State, code: string): boolean {
  const hasFailed = ({ status, error, replaced, step }: StepRecord): boolean =>
    status === 'failed' && !replaced && step.onError !== 'continue' && !allowances.includes(error?.code ?? '');
  return allowances.includes(code) && !steps.some(hasFailed);
}

/** A step without a goal may serve any. One that a revision went on without is made up for by a step of its goal. */
function stepsOfMetGoals({ steps, plan }: State): string[] {
  const isDone = (record: StepRecord): boolean => isSatisfied(record) && !record.replaced && !record.error;
  const madeUpFor = new Set(steps.filter((record) => record.revised && isDone(record)).map(({ step }) => step.goal));
  const unmet = new Set(
    steps.filter((one) => !isDone(one) && !(one.replaced && madeUpFor.has(one.step.goal))).map(({ step }) => step.goal),
  );
  // The plan was to go on from its last step.
  if (plan?.partial) unmet.add(steps.at(-1)?.step.goal);
  if (unmet.has(undefined)) return [];
  return steps.flatMap(({ step }) => (step.goal === undefined || unmet.has(step.goal) ? [] : [step.id]));
}

/** The steps stand still during a rollback, and it may ask about thousands of writes. */
const keptSteps = new WeakMap<State, { met: Set<string>; needed: Set<string> }>();

export function whyKept(state: State, { stepId, sequence }: Write): string | undefined {
  if (!undoesByGoal(state)) return undefined;
  if (sequence < (state.undoing?.askedAt ?? 0)) return 'It stays, because the user was asked a question after it.';
  let kept = keptSteps.get(state);
  if (!kept) {
    const met = stepsOfMetGoals(state);
    const all = state.steps.map(({ step }) => step);
    kept = { met: new Set(met), needed: withDependencies(all, met) };
    keptSteps.set(state, kept);
  }
  const id = stepId.split(/[/[]/)[0] as string;
  if (kept.met.has(id)) return 'It stays, because all steps of its goal completed.';
  return kept.needed.has(id) ? 'It stays, because a goal that was met depends on it.' : undefined;
}

/** Of the writes that are left, the tally in the Temporal UI lists this many. */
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
