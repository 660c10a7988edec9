// The sections of `show`.
import type { Effect, TaskResult, TaskStatus, WorkOrder } from '../../core/task.js';
import { escapeControls, escapeLine, escapeStrings } from '../../report/escape.js';
import { formatNumber } from '../../report/format.js';
import { diagnosisLines, foldRoutine, timelineLines } from '../../report/timeline.js';
import { callsUnderWay } from '../../report/trace.js';
import type { Report } from '../../report/types.js';
import { describeStep } from '../output/progress.js';
import { describeEffect, describeEnding, outputText } from '../output/result.js';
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

function writesSoFar({ writes, entries }: Report): string[] {
  if (!writes) return [];
  const { effects, effectsOmitted = 0, notRehearsed } = escapeStrings(writes);
  const underWay = callsUnderWay(entries);
  // The ledger doubts a call until it has returned, which is no trouble yet.
  const isUnderWay = ({ status, requestId }: Effect): boolean => status === 'unknown' && underWay.has(requestId);
  const lines = foldRoutine(
    effects,
    ({ status, message }) => status === 'applied' && !message,
    (effect) => [
      isUnderWay(effect) ? describeEffect(effect).replace('unknown  ', 'under way') : describeEffect(effect),
    ],
    (hidden) => `  … ${formatNumber(hidden.length)} more, applied`,
  );
  if (effectsOmitted > 0) lines.push(`  and ${formatNumber(effectsOmitted)} more, which "ynuo audit" lists`);
  return section(notRehearsed ? 'Planned so far, in a dry run that writes nothing' : 'Writes so far', lines);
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
    ...(result ? endingSections(result) : writesSoFar(trace)),
    ...section(result ? 'Where it ended' : 'Where it stands', attention.flatMap(diagnosisLines)),
  ];
}
