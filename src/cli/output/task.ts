// A task's progress, writes and ending as text.
import { asText, clip, isObject } from '../../core/json.js';
import type { Effect, TaskResult, TaskStatus } from '../../core/task.js';
import { oneLine, toJson } from '../../platform/terminal/text.js';
import { describeSources, pluralise, withItem } from '../../report/format.js';

type Step = TaskStatus['steps'][number];

function howFar({ items, progress }: Step): string {
  return (
    (items ? ` ${items.done}/${items.total}` : '') + (progress === undefined ? '' : ` [${clip(asText(progress), 80)}]`)
  );
}

export function describeStep(step: Step): string {
  const { id, label, status, error, waitsFor } = step;
  const note = error ? `: ${error.message}` : waitsFor ? `, for ${waitsFor}` : '';
  const name = label && label !== id ? `${id} (${label})` : id;
  return `  ${status.padEnd(11)} ${oneLine(name + howFar(step) + note)}`;
}

function describeRetry({ attempt, message }: NonNullable<TaskStatus['retrying']>[number]): string {
  return `  ${'retrying'.padEnd(11)} ${oneLine(`attempt ${attempt}: ${message}`)}`;
}

/** One line on where a task stands. */
export function summarise({ state, steps }: TaskStatus): string {
  if (steps.length === 0) return state;
  const active = steps.filter(({ status }) => status === 'running' || status === 'waiting');
  const ended = steps.filter(({ status }) => status !== 'pending').length - active.length;
  const names = active.slice(0, 8).map((step) => oneLine(step.id + howFar(step)));
  return `${state}, ${ended} of ${steps.length} steps${names.length > 0 ? `: ${names.join(', ')}` : ''}`;
}

/** Turns a task's successive statuses into lines about what has changed. */
export class Progress {
  private readonly shown = new Map<string, string>();
  private readonly labels = new Map<string, string | undefined>();

  /** With a status line, which names the running steps, no line is printed for them. */
  constructor(private readonly hasStatusLine: boolean) {}

  changes({ state, steps, retrying = [], warning }: Omit<TaskStatus, 'waitingFor'>): string[] {
    const lines: string[] = [];
    const show = (key: string, line: string, version = line): void => {
      if (this.shown.get(key) !== version) lines.push(line);
      this.shown.set(key, version);
    };
    if (['planning', 'paused', 'rolling_back'].includes(state)) show('state', `  ${state.replace('_', ' ')}`);
    else this.shown.delete('state');
    for (const step of steps) {
      if (step.label) this.labels.set(step.id, step.label);
      if (step.status === 'pending' || (step.status === 'running' && this.hasStatusLine)) continue;
      const version = step.status === 'running' ? `running ${howFar(step)}` : step.status;
      show(`step ${step.id}`, describeStep({ ...step, label: this.labels.get(step.id) }), version);
    }
    for (const retry of retrying) show(`retry ${retry.attempt} ${retry.message}`, describeRetry(retry));
    if (warning) show('warning', oneLine(warning.message));
    else this.shown.delete('warning');
    return lines;
  }
}

const maxEffectsListed = 20;

/** The output as a person or a pipe gets it, or nothing where the task has none to give. */
export function outputText({ output, status }: TaskResult): string | undefined {
  const isEmpty = output === null || (isObject(output) && Object.keys(output).length === 0);
  if (output === undefined || (status !== 'done' && isEmpty)) return undefined;
  return typeof output === 'string' ? output : toJson(output, 2);
}

export function describeEffect(effect: Effect): string {
  const { status, tool, stepId, item, requestId, message, args, argsRef, rule, origins = [] } = effect;
  const place = `in step ${withItem(stepId, item)}`;
  const head = `  ${status.padEnd(11)} `;
  if (status !== 'planned' && status !== 'refused') {
    const given = args === undefined ? '' : ` with ${toJson(args)}`;
    return head + oneLine(`${tool} ${place}${given}, request ID ${requestId}${message ? `: ${message}` : ''}`);
  }
  const lines = [
    `${tool} ${args === undefined ? (argsRef ? '(large arguments)' : '') : toJson(args)} ${place}`,
    origins.length > 0 && describeSources(origins),
    message && `${message}${rule ? ` (${rule})` : ''}`,
  ];
  return head + lines.flatMap((line) => (line ? oneLine(line) : [])).join(`\n${' '.repeat(head.length)}`);
}

/** How a task ended, with what a person has to know or follow up. */
export function describeEnding(result: TaskResult, { allEffects }: { allEffects: boolean }): string {
  const { taskId, status, reason, usage, effects, effectsOmitted = 0, verification, notRehearsed } = result;
  const cost = usage.cost === undefined ? '' : `, cost ${Number(usage.cost.toPrecision(3))}`;
  const cached = usage.cachedInputTokens ? ` (${usage.cachedInputTokens} cached)` : '';
  const tokens =
    usage.modelCalls > 0 ? `, ${usage.inputTokens} tokens in${cached}, ${usage.outputTokens} out${cost}` : '';
  const calls = pluralise(usage.modelCalls, 'model call');
  const lines = [`Task ${oneLine(taskId)}: ${status} (${calls}${tokens})`];
  if (notRehearsed) lines.push('This was a dry run, and nothing was written.');
  if (reason) lines.push(`${reason.message} (${reason.code})`);
  const unmet = result.goals?.filter(({ met }) => !met) ?? [];
  // The one goal of a task that isn't done would only repeat the reason.
  if (unmet.length > 0 && (status === 'done' || result.goals?.length !== 1)) {
    lines.push(
      'Goals that were not met:',
      ...unmet.map(({ text, why }) => `  - ${oneLine(text)}\n    ${oneLine(why)}`),
    );
  }
  if (verification?.status === 'unverified') {
    lines.push('The result is unverified:', ...verification.findings.map((finding) => `  - ${oneLine(finding)}`));
  }
  const isSettled = (effect: Effect): boolean => effect.status === 'applied' || effect.status === 'undone';
  const listed = allEffects
    ? effects
    : effects.filter((effect, index) => !isSettled(effect) || index < maxEffectsListed);
  const omitted = effects.length - listed.length + effectsOmitted;
  if (listed.length > 0) lines.push('Writes:', ...listed.map(describeEffect));
  if (omitted > 0) lines.push(`  and ${omitted} more, which "ynuo audit" lists`);
  if (notRehearsed?.length)
    lines.push(
      'Not rehearsed:',
      ...notRehearsed.map(({ stepId, why }) => `  - ${oneLine(stepId ? `Step ${stepId}: ${why}` : why)}`),
    );
  return lines.join('\n');
}
