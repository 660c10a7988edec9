// What a reader of the log needs in order to draw a task: who it is, and each version of its plan.

import type { LogEntry } from '../../core/contracts/common.js';
import type { Planned, PlanOrigin, Progress, ReplanCause } from '../../core/contracts/model-activities.js';
import type { GraphData, PlanStep, TaskData } from '../../core/events.js';
import { clip } from '../../core/json.js';
import { runsPerItem } from '../../core/plans/groups.js';
import type { Plan, Step, StepStatus } from '../../core/plans/plan.js';
import { dependenciesOf } from '../../core/plans/references.js';
import { kindOf, labelOf } from '../../core/plans/step-kinds.js';
import { isUnfinished } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';

const inlineBytes = 16_000;

export async function taskEntry(task: TaskContext, messageId?: string, template?: string): Promise<LogEntry> {
  const { agent, path, startedAt } = task.record;
  const goal = clip(await task.redactor.mask(task.record.goal), 4_000);
  const message = clip(`The agent ${agent} began${goal ? `: ${goal}` : '.'}`, 300);
  const hasInputs = template !== undefined || (path === '' && Object.keys(task.record.inputs).length > 0);
  const source = { version: task.agent.definition.version, template, ...(hasInputs && (await loggedInputs(task))) };
  const data = { agent, goal, path, ...(messageId && { messageId }), ...source } satisfies TaskData;
  return { key: 'task', at: startedAt, type: 'task', message, data };
}

async function loggedInputs({ store, record, redactor }: TaskContext): Promise<Pick<TaskData, 'input' | 'inputRef'>> {
  const saved = await store.artifacts.save(record.root, await redactor.mask(record.inputs), inlineBytes);
  return 'inline' in saved ? { input: saved.inline } : { inputRef: saved.ref };
}

export async function logPlan(task: TaskContext, planned: Planned): Promise<void> {
  await task.log(await planEntry(task, planned));
}

export function planEntry(task: TaskContext, { plan, origin, reused }: Planned): Promise<LogEntry> {
  const kept = new Map(reused?.steps.map(({ id, status }) => [id, status]));
  return graphEntry(task, 'plan', plan.steps, kept, { origin });
}

export async function logRevision(
  task: TaskContext,
  { position, steps, cause, reason }: Progress & { position: string; cause: ReplanCause; reason: string },
  { plan, origin }: { plan: Plan; origin: PlanOrigin },
): Promise<void> {
  const incoming = new Set(plan.steps.map(({ id }) => id));
  const staying = steps.filter((entry) => !incoming.has(entry.step.id) && (!isUnfinished(entry) || entry.sent));
  const kept = new Map(staying.map((entry) => [entry.step.id, isUnfinished(entry) ? 'skipped' : entry.status]));
  const about = { origin, cause, reason: clip(await task.redactor.mask(reason), 1_000) };
  // After a reset, the same position has a revision of its own.
  await task.log(
    await graphEntry(
      task,
      `${position}:${task.runId}`,
      [...staying.map(({ step }) => step), ...plan.steps],
      kept,
      about,
    ),
  );
}

async function graphEntry(
  task: TaskContext,
  position: string,
  steps: Step[],
  kept: Map<string, StepStatus>,
  about: Omit<GraphData, 'steps'>,
): Promise<LogEntry> {
  // A label is cut from these, and half of a secret would not be recognised.
  const words = await task.redactor.mask(
    steps.map((step) => ({ name: step.name, ...('instruction' in step && { instruction: step.instruction }) })),
  );
  const events = await task.redactor.mask(steps.map(eventOf));
  const graph = steps.map(
    (step, index): PlanStep => ({
      id: step.id,
      kind: kindOf(step),
      label: labelOf({ ...step, ...words[index] }),
      needs: dependenciesOf(step),
      goal: step.goal,
      forEach: runsPerItem(step) || undefined,
      checked: step.acceptance || step.assumes ? true : undefined,
      event: events[index] ?? undefined,
      kept: kept.get(step.id),
    }),
  );
  const saved = await task.store.artifacts.save(task.record.root, graph, inlineBytes);
  const count = `${steps.length} step${steps.length === 1 ? '' : 's'}`;
  return {
    key: `graph:${position}`,
    type: 'graph',
    message: `${about.cause ? 'Revised plan' : 'Plan'} of ${count} (${about.origin}).`,
    data: { ...about, ...('inline' in saved ? { steps: graph } : { stepsRef: saved.ref }) },
  };
}

function eventOf(step: Step): string | null {
  return 'wait' in step && typeof step.wait === 'object' && 'event' in step.wait ? step.wait.event : null;
}
