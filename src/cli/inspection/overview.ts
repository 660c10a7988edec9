// The sections of `show`.
import type { TaskResult, TaskStatus, WorkOrder } from '../../core/task.js';
import { escapeControls, escapeLine, escapeStrings } from '../../report/escape.js';
import { formatNumber } from '../../report/format.js';
import { diagnosisLines, foldRoutine, timelineLines } from '../../report/timeline.js';
import { describeStep } from '../output/progress.js';
import { describeEnding, outputText } from '../output/result.js';
import { describeWait } from '../output/waits.js';
import type { Inspection } from './inspect.js';

export function section(title: string, lines: string[] = []): string[] {
  return lines.length > 0 ? [`${title}:\n${lines.join('\n')}`] : [];
}

function orderLines({ id, stepId, agent, taskType, priority, status, input, result }: WorkOrder): string[] {
  const order = escapeLine(`${id}: ${taskType} by ${agent}, for step ${stepId}, priority ${priority}`);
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
    ...section('Steps', stepLines(status.steps)),
    ...section('Orders', status.orders?.flatMap(orderLines)),
    ...section('Timeline', trace.entries.length > 0 ? timelineLines(trace) : record),
    ...(await Promise.all(waits)),
    ...(result ? endingSections(result) : []),
    ...section(result ? 'Where it ended' : 'Where it stands', attention.flatMap(diagnosisLines)),
  ];
}
