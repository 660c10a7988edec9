// The sections of `show`.
import type { TaskResult, TaskStatus, WorkOrder } from '../../core/task.js';
import { escapeControls, escapeLine, escapeStrings } from '../../report/escape.js';
import { formatNumber } from '../../report/format.js';
import { diagnosisLines, foldRoutine, timelineLines } from '../../report/timeline.js';
import { describeStep } from '../output/progress.js';
import { describeEnding, outputText } from '../output/result.js';
import { describeWait } from '../output/waits.js';
import type { Inspection } from './inspect.js';

type Order = Omit<WorkOrder, 'taskType' | 'priority'> & Partial<WorkOrder>;

export function section(title: string, lines: string[] = []): string[] {
  return lines.length > 0 ? [`${title}:\n${lines.join('\n')}`] : [];
}

/** The steps from the workflow's status, completed from the log. With no status, from the log alone. */
export function stepsOfTask({ status, trace }: Inspection): TaskStatus['steps'] {
  const logged = trace.tasks[0].plans.at(-1)?.steps ?? [];
  if (status.steps.length === 0) {
    return logged.map(({ id, label, status, error }) => ({
      id,
      label,
      status,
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
  const order = escapeLine(`${id}: ${taskType ?? 'work'} by ${agent}, for step ${stepId}${rank}`);
  const outcome = result === undefined ? [] : [`    result: ${escapeLine(result)}`];
  return [`  ${status.padEnd(11)} ${order}`, `    input: ${escapeLine(input)}`, ...outcome];
}

function stepLines(steps: TaskStatus['steps']): string[] {
  return foldRoutine(
    escapeStrings(steps),
    ({ status, error }) => !error && ['pending', 'completed', 'compensated'].includes(status),
    (step) => [describeStep(step)],
    (hidden) =>
      `  … ${formatNumber(hidden.length)} more, ${[...new Set(hidden.map(({ status }) => status))].join(' or ')}`,
  );
}

export function endingSections(result: TaskResult): string[] {
  const output = outputText(result);
  return [
    describeEnding(escapeStrings({ ...result, output: undefined }), { allEffects: true }),
    ...section(
      result.status === 'done' ? 'Output' : 'Results so far',
      output === undefined ? [] : [escapeControls(output)],
    ),
  ];
}

/** What needs a person comes last, where a terminal leaves it in view. */
export async function overview(inspection: Inspection): Promise<string[]> {
  const { task, status, result, trace, attention } = inspection;
  const record = status.record?.map(({ at, message }) => `  ${at}  ${escapeLine(message)}`);
  const waits = status.waitingFor.map((wait) =>
    describeWait(
      task,
      wait.kind === 'question' ? escapeStrings(wait) : { ...wait, message: escapeControls(wait.message) },
    ),
  );
  return [
    ...section('Steps', stepLines(stepsOfTask(inspection))),
    ...section('Orders', ordersOf(inspection)?.flatMap(orderLines)),
    ...section('Timeline', trace.entries.length > 0 ? timelineLines(trace) : record),
    ...(await Promise.all(waits)),
    ...(result ? endingSections(result) : []),
    ...section(result ? 'Where it ended' : 'Where it stands', attention.flatMap(diagnosisLines)),
  ];
}
