// A plan under way, shown in the form in which the planner writes.
import type { Progress, StepProgress } from '../../core/contracts/model-activities.js';
import { asText, clip, type Json } from '../../core/json.js';
import { isGroup } from '../../core/plans/groups.js';
import type { Step } from '../../core/plans/plan.js';
import { shareOut, shortenToTokens, tokensOf } from '../../platform/model/tokens.js';
import type { Section } from '../../runtime/prompts/fit-prompt.js';
import { isUnfinished } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { formatStep, formatValue, formatVariable, variableIn } from './code/format-step.js';

const maxStepsShown = 40;
const maxResultTokens = 30_000;
/** A computed value mostly repeats parts of the results above it. */
const maxValueTokens = 400;
const tokensPerStep = 100;

export async function finishedCodeSection(task: TaskContext, { steps, scope }: Progress): Promise<Section> {
  const isShown = ({ step, status }: StepProgress): boolean =>
    status === 'failed' || !(isGroup(step) || ('value' in step && /^check(_\d+)?$/.test(step.id)));
  const finished = steps.filter((entry) => !isUnfinished(entry) && isShown(entry));
  const latest = finished.slice(-maxStepsShown);
  const outcomes: Json[] = [];
  for (const { step, status, error } of latest) {
    const outcome = status === 'completed' ? await task.result(scope, step.id) : (error?.message ?? '');
    outcomes.push('wait' in step && task.messages.includes(asText(outcome)) ? "the user's message above" : outcome);
  }
  const masked = await task.redactor.mask({ outcomes, steps: latest.map(({ step }) => step) });
  const byId = new Map(steps.map(({ step }) => [step.id, step]));
  const rows = latest.map(({ step, status, error }, at) => {
    const value = masked.outcomes[at] ?? null;
    const inRounds = step.group !== undefined && status === 'completed' ? 'one for each round of its loop: ' : '';
    const note = status !== 'completed' ? `${status}. ` : error ? `(${clip(error.message, 200)}) ` : '';
    // A question stays whole, since the reply may be only "Yes".
    const line = clip(
      formatStep({ ...(masked.steps[at] ?? step), requires: undefined, reason: undefined }, (id) => byId.get(id)),
      'wait' in step ? 8_000 : 600,
    );
    const text = asText(value);
    const twin =
      'value' in step && text.length > 100
        ? latest.find((_, other) => other < at && asText(masked.outcomes[other]) === text)
        : undefined;
    const shown = twin ? `the same as ${formatVariable(twin.step.id)}` : value;
    const wanted = Math.min(
      tokensOf(asText(shown), maxResultTokens),
      'value' in step ? maxValueTokens : maxResultTokens,
    );
    const variable = status === 'completed' && variableIn(step);
    const renamed = variable && variable !== step.id ? `\n${variable} = ${formatVariable(step.id)}` : '';
    return { head: `${line}${renamed}\n// ${formatVariable(step.id)}: ${note}${inRounds}`, value: shown, wanted };
  });

  const render = (tokens: number): string => {
    const shown = rows.slice(-Math.max(1, Math.floor(tokens / tokensPerStep)));
    const room = tokens - 20 - shown.reduce((sum, { head }) => sum + tokensOf(head, tokens) + 1, 0);
    const share = Math.max(
      20,
      shareOut(
        shown.map(({ wanted }) => wanted),
        room,
      ),
    );
    const left = finished.length - shown.length;
    return [
      ...(left > 0 ? [`// ${left} earlier steps are not shown`] : []),
      ...shown.map(({ head, value, wanted }) => head + shortenToTokens(value, Math.min(wanted, share))),
    ].join('\n');
  };
  return {
    title: 'Finished lines',
    value: rows.length > 0 ? render(maxResultTokens) : undefined,
    data: true,
    shorten: render,
  };
}

export async function unfinishedCodeSection(task: TaskContext, { steps, output, scope }: Progress): Promise<Section> {
  const unfinished = await task.redactor.mask(steps.filter(isUnfinished));
  const byId = new Map<string, Step>([...steps, ...unfinished].map(({ step }) => [step.id, step]));
  const lines: string[] = [];
  for (const { step, rounds } of unfinished) {
    if (step.group !== undefined || ('value' in step && /^check(_\d+)?$/.test(step.id))) continue;
    if (rounds !== undefined) {
      const { item: _, index: _index, ...carried } = Object(await task.result(scope, step.id));
      const values =
        Object.keys(carried).length > 0 ? `, with ${clip(asText(await task.redactor.mask(carried)), 2_000)}` : '';
      lines.push(
        `// This loop has done its first ${rounds} items, and had begun the next${values}. Leave out what is done.`,
      );
    }
    lines.push(formatStep(step, (id) => byId.get(id)));
  }
  if (output !== undefined) lines.push(`return ${formatValue(await task.redactor.mask(output))}`);
  return { title: 'Unfinished lines', value: lines.join('\n'), maxTokens: 8_000 };
}
