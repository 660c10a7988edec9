// What a task's log says about its goals, so that the workflow has to carry none of it.
import type { GraphData, PlanStep, Shortfall } from '../../core/events.js';
import type { GoalReport } from '../../core/task.js';
import type { TaskContext } from '../../runtime/task-context.js';

export interface GoalLog {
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

export async function readGoalLog(task: TaskContext): Promise<GoalLog> {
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
