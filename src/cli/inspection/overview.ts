// The sections of `show`.
import type { TaskResult, TaskStatus, WorkOrder } from '../../core/task.js';
import { figure } from '../../report/browser/format.js';
import { folded, pointerLines, timelineLines } from '../../report/timeline.js';
import { spelledOut, visible, visibleLine } from '../../report/visible.js';
import { describeStep } from '../output/progress.js';
import { describeEnding, outputText } from '../output/result.js';
import { describeWait } from '../output/waits.js';
import type { Inspection } from './inspect.js';

type Order = Omit<WorkOrder, 'taskType' | 'priority'> & Partial<WorkOrder>;

export function section(title: string, lines: string[] = []): string[] {
  return lines.length > 0 ? [`${title}:\n${lines.join('\n')}`] : [];
}

/** The workflow's word where a worker gave it, filled up from the log. */
export function stepsOfTask({ status, trace }: Inspection): TaskStatus['steps'] {
  const logged = trace.tasks[0].plans.at(-1)?.steps ?? [];
  if (status.steps.length === 0) {
    return logged.map(({ id, label, status, error }) => ({
      ...{ id, label, status },
      error: error === undefined ? undefined : { code: status, message: error },
    }));
  }
  const labels = new Map(logged.map(({ id, label }) => [id, label]));
  return status.steps.map((step) => ({ ...step, label: step.label ?? labels.get(step.id) }));
}

export function ordersOf({ task, status, events }: Inspection): Order[] | undefined {
  if (status.orders) return status.orders;
  const orders = new Map<string, Order>();
  for (const { type, taskId, stepId = '', message, data } of events) {
    if (type !== 'order' || taskId !== task.id) continue;
    const { id, agent, status } = data as unknown as WorkOrder;
    const text = message.slice(message.indexOf(': ') + 2);
    const placed = orders.get(id);
    orders.set(id, placed ? { ...placed, status, result: text } : { id, stepId, agent, status, input: text });
  }
  return orders.size > 0 ? [...orders.values()] : undefined;
}

function orderLines({ id, stepId, agent, taskType, priority, status, input, result }: Order): string[] {
  const rank = priority === undefined ? '' : `, priority ${priority}`;
  const order = visibleLine(`${id}: ${taskType ?? 'work'} by ${agent}, for step ${stepId}${rank}`);
  const outcome = result === undefined ? [] : [`    result: ${visibleLine(result)}`];
  return [`  ${status.padEnd(11)} ${order}`, `    input: ${visibleLine(input)}`, ...outcome];
}

function stepLines(steps: TaskStatus['steps']): string[] {
  return folded(
    spelledOut(steps),
    ({ status, error }) => !error && ['pending', 'completed', 'compensated'].includes(status),
    (step) => [describeStep(step)],
    (hidden) => `  … ${figure(hidden.length)} more, ${[...new Set(hidden.map(({ status }) => status))].join(' or ')}`,
  );
}

export function endingSections(result: TaskResult): string[] {
  const output = outputText(result);
  return [
    describeEnding(spelledOut({ ...result, output: undefined }), { allEffects: true }),
    ...section(result.status === 'done' ? 'Output' : 'Results so far', output === undefined ? [] : [visible(output)]),
  ];
}

/** What needs a person comes last, where a terminal leaves it in view. */
export async function overview(inspection: Inspection): Promise<string[]> {
  const { task, status, result, trace, attention } = inspection;
  const record = status.record?.map(({ at, message }) => `  ${at}  ${visibleLine(message)}`);
  const waits = status.waitingFor.map((wait) =>
    describeWait(task, wait.kind === 'question' ? spelledOut(wait) : { ...wait, message: visible(wait.message) }),
  );
  return [
    ...section('Steps', stepLines(stepsOfTask(inspection))),
    ...section('Orders', ordersOf(inspection)?.flatMap(orderLines)),
    ...section('Timeline', trace.entries.length > 0 ? timelineLines(trace) : record),
    ...(await Promise.all(waits)),
    ...(result ? endingSections(result) : []),
    ...section(result ? 'Where it ended' : 'Where it stands', attention.flatMap(pointerLines)),
  ];
}
