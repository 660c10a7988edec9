// `show` and `report`: what a task did, in the terminal or as a page.

import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, YnuoError } from '../../core/errors.js';
import type { TaskEvent } from '../../core/events.js';
import { holdsCalls } from '../../core/machine/status.js';
import { isWithinTask } from '../../core/names.js';
import type { Effect, TaskResult, TaskStatus, WorkOrder } from '../../core/task.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { toJson } from '../../platform/terminal/text.js';
import { Entries } from '../../report/entries.js';
import { escapeControls, escapeLine, escapeStrings, formatNumber, uiLinkTo } from '../../report/format.js';
import { pageOf } from '../../report/page.js';
import { alignedLine, diagnosisLines, entryLine, foldRoutine, timelineLines } from '../../report/timeline.js';
import { callsUnderWay, findSteps, inOrder, traceOf } from '../../report/trace.js';
import type { Report } from '../../report/types.js';
import { type CliContext, connectExisting } from '../access/connect.js';
import { type Inspection, inspect } from '../access/inspect.js';
import { describeEffect, describeEnding, describeStep, outputText } from '../output/task.js';
import { describeWait, settlingCommands } from '../output/waits.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  json?: boolean;
  unmask?: boolean;
  step?: string;
  follow?: boolean;
}

function heading(facts: Record<string, string | undefined>): string {
  const stated = Object.entries(facts).flatMap(([name, fact]) =>
    fact ? [`${name.padEnd(6)} ${escapeLine(fact)}`] : [],
  );
  return stated.join('\n');
}

/** The log stays masked. */
async function withRealValues(inspection: Inspection): Promise<Inspection> {
  const { task, status, result } = inspection;
  if (result) {
    const real = await task.result({ unmask: true });
    // The statuses stay the ledger's, which may be newer than the result's.
    const args = new Map(real.effects.map((effect) => [effect.requestId, effect.args]));
    const effects = result.effects.map((effect) => ({ ...effect, args: args.get(effect.requestId) }));
    return { ...inspection, result: { ...real, effects } };
  }
  return { ...inspection, status: { ...status, waitingFor: (await task.status({ unmask: true })).waitingFor } };
}

async function showTask(context: CliContext, id: string, { json, unmask }: Options): Promise<void> {
  const masked = await inspect(context, id);
  const inspection = unmask ? await withRealValues(masked) : masked;
  const { found, status, result, events, trace, attention, logError } = inspection;
  const [{ agent, goal, template }] = trace.tasks;
  for (const problem of [status.warning, logError]) if (problem) note(escapeLine(problem.message));
  if (json) {
    const whole = { ...status, attention, usageByRole: trace.usage, timeline: inOrder(events), result };
    return printJson({ taskId: id, agent, taskQueue: found.taskQueue, ...whole });
  }
  const facts = {
    Task: id,
    State: status.state,
    Agent: agent,
    Goal: goal || (template && `Template ${template}`),
    Began: new Date(trace.startedAt).toISOString(),
    Queue: found.taskQueue,
    UI: found.run && uiLinkTo(context.server, id),
  };
  await print([heading(facts), ...(await overview(inspection))].join('\n\n'));
}

async function showStep(context: CliContext, id: string, name: string, { json }: Options): Promise<void> {
  const { events, trace, logError } = await inspect(context, id, (all, status) =>
    all.filter(findSteps(traceOf(id, all, status), name).covers),
  );
  if (logError) throw logError;
  const { found, covers } = findSteps(trace, name);
  if (json) {
    const steps = found.map(({ step, path, task }) => ({ ...step, path, taskId: task.id }));
    return printJson({ taskId: id, steps, timeline: inOrder(events).filter(covers) });
  }
  const headings = found.map(({ step, path }) =>
    heading({
      Step: path,
      State: step.status,
      Kind: `${step.kind}${step.forEach ? ', for each item' : ''}`,
      Does: step.label,
      Needs: step.needs.join(', '),
      Error: step.error,
    }),
  );
  await print([...headings, ...section('Timeline', timelineLines(trace, covers))].join('\n\n'));
}

async function followTask(context: CliContext, id: string, options: Options): Promise<void> {
  await followLog(context, id, options);
  if (options.json) return;
  const { result, attention } = await inspect(context, id);
  const sections = [
    ...(result ? endingSections(result) : []),
    ...section('Where it ended', attention.flatMap(diagnosisLines)),
  ];
  await print(`\n${sections.join('\n\n')}`);
}

export async function show(id: string, options: Options): Promise<void> {
  if (options.follow && options.step !== undefined)
    throw new YnuoError('bad_usage', '--follow follows the whole task, so leave out either it or --step.');
  const context = await connectExisting(options);
  if (options.step !== undefined) return showStep(context, id, options.step, options);
  return options.follow ? followTask(context, id, options) : showTask(context, id, options);
}

function section(title: string, lines: string[] = []): string[] {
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

function endingSections(result: TaskResult): string[] {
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
async function overview(inspection: Inspection): Promise<string[]> {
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

/** Prints the log as it grows, until the task ends. It keeps waiting while workers are down. */
async function followLog({ ynuo }: CliContext, id: string, { json }: { json?: boolean }): Promise<void> {
  const linesOf = json ? (event: TaskEvent) => [toJson(event)] : createEventFormatter(id);
  let warned: string | undefined;
  for await (const part of ynuo.task(id).watch({ text: false })) {
    const lines = 'at' in part && isWithinTask(part.taskId, id) ? linesOf(part) : [];
    if (lines.length > 0) await print(lines.join('\n'));
    if (part.type !== 'status') continue;
    const { warning } = part.status;
    // The log itself tells of a halt.
    if (warning && warning.code !== warned && !holdsCalls(warning)) note(warning.message);
    warned = warning?.code;
  }
}

/** Sub-agents run in parallel, so a heading names the sub-agent whenever the events switch to another one. */
function createEventFormatter(id: string): (event: TaskEvent) => string[] {
  const entries = new Entries();
  const headings = new Map<string, string>();
  let [currentTaskId, startedAt] = [id, 0];
  return (event) => {
    const { type, taskId, data } = event;
    if (type === 'task') headings.set(taskId, escapeLine(`${data.agent} (${data.path})`));
    startedAt ||= Date.parse(event.at);
    const entry = entries.add(event);
    if (!entry || entry.minor || type === 'tool_call') return [];
    const heading = taskId === currentTaskId || taskId === id ? [] : [headings.get(taskId) ?? escapeLine(taskId)];
    currentTaskId = taskId;
    const commands = type === 'waiting' ? settlingCommands(id, data.wait ?? data).split('\n') : [];
    const line = entryLine(entry, startedAt, taskId === id ? '' : '│ ');
    return [...heading.map((text) => alignedLine(text)), line, ...commands.map((command) => alignedLine(command))];
  };
}

export async function report(id: string, options: ConfigOption & { out: string }): Promise<void> {
  const { trace, logError } = await inspect(await connectExisting(options), id, (events) => events);
  if (logError) throw logError;
  const page = pageOf(trace);
  try {
    await mkdir(dirname(options.out), { recursive: true });
    await writeFile(options.out, page);
  } catch (error) {
    throw new YnuoError('bad_usage', `Cannot write the report: ${messageOf(error)}. Give --out the path of a file.`);
  }
  note(`Wrote ${options.out}.`);
}
