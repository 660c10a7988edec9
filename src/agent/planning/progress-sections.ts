// A plan under way, shown in the form in which the planner writes.
import type { Progress } from '../../core/contracts/model-activities.js';
import { asText, clip, type Json } from '../../core/json.js';
import { shortenToTokens, tokensUpTo } from '../../platform/model/shorten.js';
import type { Section } from '../../runtime/render-prompt.js';
import { isUnfinished } from '../../runtime/step-progress.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { formatStep, formatValue, formatVariable } from './code/format-step.js';

const maxStepsShown = 40;
const maxResultTokens = 30_000;
const tokensPerStep = 100;

export async function finishedCodeSection(task: TaskContext, { steps, scope }: Progress): Promise<Section> {
  const finished = steps.filter((entry) => !isUnfinished(entry));
  const latest = finished.slice(-maxStepsShown);
  const outcomes: Json[] = [];
  for (const { step, status, error } of latest) {
    outcomes.push(status === 'completed' ? await task.result(scope, step.id) : (error?.message ?? ''));
  }
  const masked = await task.redactor.mask({ outcomes, steps: latest.map(({ step }) => step) });
  const rows = latest.map(({ step, status, error }, at) => {
    const value = masked.outcomes[at] ?? null;
    const note = status !== 'completed' ? `${status}. ` : error ? `(${clip(error.message, 200)}) ` : '';
    const head = `${clip(formatStep(masked.steps[at] ?? step), 600)}\n// ${formatVariable(step.id)}: ${note}`;
    return { head, value, wanted: tokensUpTo(asText(value), maxResultTokens), text: '' };
  });

  /** Small results stay whole, and large ones share what is left. */
  const render = (tokens: number): string => {
    const shown = rows.slice(-Math.max(1, Math.floor(tokens / tokensPerStep)));
    let room = tokens - 20 - shown.reduce((sum, { head }) => sum + tokensUpTo(head, tokens) + 1, 0);
    for (const [at, row] of shown.toSorted((a, b) => a.wanted - b.wanted).entries()) {
      const share = Math.min(row.wanted, Math.max(20, Math.floor(room / (shown.length - at))));
      row.text = shortenToTokens(row.value, share);
      room -= share;
    }
    const left = finished.length - shown.length;
    return [
      ...(left > 0 ? [`// ${left} earlier steps are not shown`] : []),
      ...shown.map(({ head, text }) => head + text),
    ].join('\n');
  };
  return {
    title: 'Finished lines',
    value: rows.length > 0 ? render(maxResultTokens) : undefined,
    data: true,
    shorten: render,
  };
}

export function unfinishedCodeSection({ steps, output }: Pick<Progress, 'steps' | 'output'>): Section {
  const lines = steps.filter(isUnfinished).map(({ step }) => formatStep(step));
  if (output !== undefined) lines.push(`return ${formatValue(output)}`);
  return { title: 'Unfinished lines', value: lines.join('\n'), maxTokens: 8_000 };
}
