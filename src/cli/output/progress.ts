import { asText, clip } from '../../core/json.js';
import type { TaskStatus } from '../../core/task.js';
import { oneLine } from '../../platform/terminal/text.js';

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
