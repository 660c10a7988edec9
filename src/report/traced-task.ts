import type { DecisionData, PlanStep } from '../core/contracts/log.js';
import type { StepStatus } from '../core/plan.js';
import type { TaskEvent, TaskState } from '../core/task.js';
import { verdictTypes } from './entries.js';
import { inlineOrRef } from './facts.js';
import type { PlanVersion, TracedStep as Step, TracedTask } from './types.js';

/** Works out one task's plans and step states from its own events, with no worker to ask. */
export function traceTask(id: string, events: TaskEvent[]): TracedTask {
  const task: TracedTask = { id, agent: '', goal: '', path: '', state: 'created', plans: [] };
  let steps = new Map<string, Step>();
  for (const event of events) {
    const { type, data = {} } = event;
    if (type === 'task') Object.assign(task, { agent: data.agent, goal: data.goal, path: data.path });
    if (type === 'task' && data.template)
      Object.assign(task, { template: data.template, inputs: inlineOrRef(data, 'input') });
    if (type === 'decision' && data.action === 'use_template') {
      const { template, inputs } = (data as unknown as DecisionData).input;
      Object.assign(task, { template, inputs });
    }
    if (type === 'graph') {
      const { origin, cause, reason, steps: graph = [] } = data as unknown as PlanVersion & { steps?: PlanStep[] };
      const before = steps;
      steps = new Map(graph.map((step) => [step.id, { ...step, ...carriedOver(step, before.get(step.id)) }]));
      task.plans.push({ origin, cause, reason, steps: [...steps.values()] });
      // The revision knows how the steps that it keeps had ended.
      for (const { id, kept } of graph) if (kept) Object.assign(before.get(id) ?? {}, { status: kept });
    }
    if (type === 'state') {
      task.state = data.to as TaskState;
      for (const step of steps.values()) step.status = afterMove(step.status, task.state);
    }
    const step = steps.get(event.stepId ?? '');
    if (step) advance(step, event, steps);
  }
  return task;
}

function carriedOver({ kept }: PlanStep, before?: Step): Pick<Step, 'status' | 'error'> {
  return kept
    ? { status: kept, error: before?.error }
    : { status: before?.status === 'waiting' ? 'waiting' : 'pending' };
}

function afterMove(status: StepStatus, state: TaskState): StepStatus {
  if (status === 'running' && state === 'finalizing') return 'completed';
  if (state !== 'failed' && state !== 'aborted') return status;
  return status === 'running' ? 'failed' : status === 'waiting' ? 'pending' : status;
}

function advance(step: Step, event: TaskEvent, steps: Map<string, Step>): void {
  const status = statusAfter(step, event);
  if (!status) return;
  if (step.status === 'pending') {
    // The log may not say when the last item of a step ended, but nothing starts before it has.
    for (const needed of step.needs.map((id) => steps.get(id)))
      if (needed?.status === 'running' && status !== 'skipped') needed.status = 'completed';
  }
  step.status = status;
  if (event.type === 'step' && event.data?.code) step.error = event.message.replace(/^Step "[^"[]*" \w+: /, '');
}

function statusAfter({ kind, forEach }: Step, { type, data = {} }: TaskEvent): StepStatus | undefined {
  if (data.effect === 'undo') return type === 'tool_result' && !data.error ? 'compensated' : undefined;
  if (data.outcome === 'pending') return 'waiting';
  if (type === 'step') return kind === 'wait' && data.status === 'running' ? 'waiting' : (data.status as StepStatus);
  if (type === 'waiting') return data.kind === 'unknown_outcome' ? 'unknown' : 'waiting';
  if (type === 'tool_call' || type === 'deviation' || verdictTypes.includes(type)) return 'running';
  // A tool step's call is all that the log has of its completion.
  const succeeded = (type === 'tool_result' || type === 'tool_outcome') && !data.error;
  return succeeded && kind === 'tool' && !forEach ? 'completed' : undefined;
}
