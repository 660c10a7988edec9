// Which goals an ended task has met. Rules decide, from its steps and from what its models said in their answers.
import type { Ending } from '../../core/contracts/common.js';
import type { Progress, StepProgress } from '../../core/contracts/model-activities.js';
import { asSentence, clip } from '../../core/json.js';
import type { Goal } from '../../core/plan.js';
import type { GoalReport } from '../../core/task.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { type GoalLog, readGoalLog } from './goal-log.js';

type Ended = Pick<Progress, 'goals' | 'steps'> & { ending: Ending };

/** What speaks against a goal. Without `goal`, it counts against each goal that has no steps of its own. */
interface Fault {
  goal?: string;
  why: string;
}

const maxGoals = 100;
const maxReasons = 3;

/** The plan's goals, or else the request as the one goal, each with whether it was met and why. */
export async function judgeGoals(task: TaskContext, ended: Ended): Promise<GoalReport[]> {
  const { steps, ending } = ended;
  const request = { id: 'goal', text: task.record.goal || 'Carry out the plan.' };
  const goals: Goal[] = await task.redactor.mask(ended.goals?.length ? ended.goals.slice(0, maxGoals) : [request]);
  const log = await readGoalLog(task);
  const faults = [...steps.flatMap((entry) => stepFaults(entry, log)), ...lostWork(steps, log)];
  const served = new Set(steps.map(({ step }) => step.goal));
  const known = new Set<string | undefined>(goals.map(({ id }) => id));

  const against = goals.map(({ id }) => {
    const takesUntied = goals.length === 1 || !served.has(id);
    const own = faults.filter(({ goal }) => goal === id || (!known.has(goal) && takesUntied));
    const said = log.ofAnswer.filter(({ goal }) => goal === id || !known.has(goal));
    return [...new Set([...own, ...said].map(({ why }) => why))];
  });
  // A task that ended early keeps a goal only if that goal's own steps are done, and the trouble was another's.
  const isExplained = goals.length > 1 && against.some((reasons) => reasons.length > 0);
  const stopped = `The task ${ending.status === 'failed' ? 'failed' : 'was aborted'}. ${ending.reason?.message ?? ''}`;

  const reports: GoalReport[] = [];
  for (const [index, { id, text }] of goals.entries()) {
    const reasons = against[index] ?? [];
    if (ending.status !== 'done' && reasons.length === 0 && !(isExplained && served.has(id))) reasons.push(stopped);
    const why =
      reasons.length > 0 ? explain(await task.redactor.mask(reasons.slice(0, maxReasons)), reasons.length) : '';
    reports.push({
      id,
      text: clip(text, 400),
      met: !why,
      why: why || 'Its work is done, and no model reported a gap.',
    });
  }
  return reports;
}

function explain(first: string[], count: number): string {
  const more = count > first.length ? [`And ${count - first.length} more.`] : [];
  return [...first.map((why) => asSentence(clip(why.trim(), 400))), ...more].join(' ');
}

function stepFaults(entry: StepProgress, log: GoalLog): Fault[] {
  const { step, status, replaced } = entry;
  // A revised plan can make up for a failure, and never for an undo or a write in doubt.
  if (replaced && (status === 'failed' || status === 'skipped')) return [];
  const said = (log.ofSteps.get(step.id) ?? []).map(({ why }) => why);
  const trouble = troubleOf(entry);
  return (trouble ? [trouble] : said).map((why) => ({ goal: step.goal, why }));
}

function troubleOf({ step, status, error, failedItems }: StepProgress): string | undefined {
  const say = (what: string): string => `Step "${step.id}" ${what}${error ? `: ${error.message}` : '.'}`;
  if (status === 'completed') return error || failedItems?.length ? say('has items that were not done') : undefined;
  if (status === 'skipped') return error && say(error.code === 'withdrawn' ? 'was withdrawn' : 'was passed over');
  if (status === 'failed') return say('failed');
  if (status === 'compensated') return say('was undone');
  return say(status === 'unknown' ? 'has an unknown outcome' : 'did not run');
}

/** The steps that a revised plan went on without, unless it, or a later one, completed a new step for their goal. */
function lostWork(steps: StepProgress[], { planned }: GoalLog): Fault[] {
  const latestNew = new Map<string | undefined, number>();
  for (const { step, status } of steps) {
    const first = status === 'completed' ? (planned.get(step.id)?.first ?? 0) : 0;
    latestNew.set(step.goal, Math.max(first, latestNew.get(step.goal) ?? 0));
  }
  const isMadeUpFor = (id: string, goal?: string): boolean => {
    const versions = goal === undefined ? [...latestNew.values()] : [latestNew.get(goal), latestNew.get(undefined)];
    return versions.some((version = 0) => version > (planned.get(id)?.last ?? 0));
  };
  const kept = new Set(steps.map(({ step }) => step.id));
  const replaced = steps
    .filter(({ replaced, status }) => replaced && (status === 'failed' || status === 'skipped'))
    .map((entry) => ({ id: entry.step.id, goal: entry.step.goal, why: troubleOf(entry) ?? '' }));
  const withdrawn = [...planned]
    .filter(([id]) => !kept.has(id))
    .map(([id, { goal }]) => ({ id, goal, why: `Step "${id}" was withdrawn, and no other took its place.` }));
  return [...replaced, ...withdrawn].filter(({ id, goal, why }) => why && !isMadeUpFor(id, goal));
}
