// Which goals an ended task has met. Rules decide, from its steps and from what its models said in their answers.
import type { Ending } from '../../core/contracts/common.js';
import type { Progress, StepProgress } from '../../core/contracts/model-activities.js';
import type { GraphData, PlanStep, Shortfall } from '../../core/events.js';
import { asSentence, clip } from '../../core/json.js';
import type { Goal } from '../../core/plans/plan.js';
import type { GoalReport } from '../../core/task.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { unmadeWrites } from './unmade-writes.js';

type Ended = Pick<Progress, 'goals' | 'steps'> & { ending: Ending; writes: LedgerEntry[] };

/** What speaks against a goal. Without `goal`, it counts against each goal that has no steps of its own. */
interface Fault {
  goal?: string;
  stepId?: string;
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
  const told = new Set(faults.map(({ stepId }) => stepId));
  for (const { stepId, tool, message } of await unmadeWrites(task, ended.writes))
    if (!told.has(stepId))
      faults.push({ goal: log.planned.get(stepId)?.goal, why: `The call of ${tool} failed: ${clip(message, 300)}` });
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
  return (trouble ? [trouble] : said).map((why) => ({ goal: step.goal, stepId: step.id, why }));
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
    .map((entry) => ({ stepId: entry.step.id, goal: entry.step.goal, why: troubleOf(entry) ?? '' }));
  const withdrawn = [...planned]
    .filter(([id]) => !kept.has(id))
    .map(([id, { goal }]) => ({ stepId: id, goal, why: `Step "${id}" was withdrawn, and no other took its place.` }));
  return [...replaced, ...withdrawn].filter(({ stepId, goal, why }) => why && !isMadeUpFor(stepId, goal));
}

// What a task's log says about its goals, so that the workflow has to carry none of it.

interface GoalLog {
  /** Each step that was ever planned, with the first and last version of the plan in which it was still to be done. */
  planned: Map<string, { goal?: string; first: number; last: number }>;
  /** By step: what its latest answer, or that of each of its items or sub-agents, fell short of. */
  ofSteps: Map<string, Shortfall[]>;
  /** The same for the finalizer's latest answer. */
  ofAnswer: Shortfall[];
}

/** Tells the controller of a sub-agent that its order ended as done, and yet was not fulfilled. */
export async function logUnmetOrder(task: TaskContext, goals: GoalReport[]): Promise<void> {
  const reasons = goals.filter(({ met }) => !met).map(({ why }) => why);
  if (reasons.length === 0) return;
  const unmet = reasons.slice(0, 3).join(' ');
  const message = `The order is done, but its goal was not met. ${unmet}`;
  await task.log({ key: `unmet:${task.record.taskId}`, type: 'warning', message, data: { unmet } });
}

async function readGoalLog(task: TaskContext): Promise<GoalLog> {
  const { taskId, path } = task.record;
  const log: GoalLog = { planned: new Map(), ofSteps: new Map(), ofAnswer: [] };
  // By work, which is a step or `step[item]`. A later answer or order for the same work takes an earlier one's place.
  const latest = new Map<string, Shortfall[]>();
  const orders = new Map<string, string>();
  let version = 0;
  for await (const event of task.store.events.all(task.record.root, {
    types: ['task', 'graph', 'decision', 'warning'],
  })) {
    if (event.taskId !== taskId) {
      const below = event.type === 'task' ? event.data.path : '';
      // Each order adds its work and the number of its try to the path.
      const [work, ...deeper] = below.startsWith(path) ? below.slice(path.length, -1).split('/') : [];
      if (work && deeper.length === 1) orders.set(event.taskId, work);
      const ordered = orders.get(event.taskId);
      if (ordered && event.type === 'task') latest.delete(ordered);
      if (ordered && event.type === 'warning' && event.data?.unmet) latest.set(ordered, [{ why: event.data.unmet }]);
    } else if (event.type === 'graph') {
      for (const { id, goal, kept } of await stepsOf(task, event.data))
        if (!kept) log.planned.set(id, { goal, first: log.planned.get(id)?.first ?? version, last: version });
      version += 1;
      log.ofAnswer = [];
    } else if (event.type === 'decision') {
      const { role, action, item, unmet = [] } = event.data;
      if (role === 'finalizer' && action !== 'fail') log.ofAnswer = unmet;
      if (role === 'executor' && action === 'answer') latest.set(`${event.stepId}[${item ?? ''}]`, unmet);
    }
  }
  for (const [work, unmet] of latest) {
    const [stepId = ''] = work.split('[');
    if (!log.ofSteps.get(stepId)?.push(...unmet)) log.ofSteps.set(stepId, [...unmet]);
  }
  return log;
}

async function stepsOf(task: TaskContext, { steps = [], stepsRef }: GraphData): Promise<PlanStep[]> {
  return stepsRef ? task.store.artifacts.get<PlanStep[]>(stepsRef) : steps;
}
