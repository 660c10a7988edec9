import type { Task } from '../../client/index.js';
import { isObject } from '../../core/json.js';
import type { Effect, TaskResult } from '../../core/task.js';
import { oneLine, toJson } from '../../platform/terminal/text.js';

const maxEffectsListed = 20;

/** The result with its output in place, however large that is. */
export async function withOutput(task: Task, result: TaskResult): Promise<TaskResult> {
  return result.outputRef === undefined ? result : { ...result, output: await task.read(result.outputRef) };
}

/** The output as a person or a pipe gets it, or nothing where the task has none to give. */
export function outputText({ output, status }: TaskResult): string | undefined {
  const isEmpty = output === null || (isObject(output) && Object.keys(output).length === 0);
  if (output === undefined || (status !== 'done' && isEmpty)) return undefined;
  return typeof output === 'string' ? output : toJson(output, 2);
}

export function describeEffect(effect: Effect): string {
  const { status, tool, stepId, item, requestId, message, args, argsRef, rule, origins = [] } = effect;
  const place = `in step ${stepId}${item === undefined ? '' : `[${item}]`}`;
  const head = `  ${status.padEnd(11)} `;
  if (status !== 'planned' && status !== 'refused') {
    const given = args === undefined ? '' : ` with ${toJson(args)}`;
    return head + oneLine(`${tool} ${place}${given}, request ID ${requestId}${message ? `: ${message}` : ''}`);
  }
  const sources = origins.map(
    ({ argument = 'the call', from, untrusted }) =>
      `${argument} from ${from}${untrusted ? ` (untrusted: ${untrusted.join(', ')})` : ''}`,
  );
  const lines = [
    `${tool} ${args === undefined ? (argsRef ? '(large arguments)' : '') : toJson(args)} ${place}`,
    sources.length > 0 && `Sources: ${sources.join('; ')}`,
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
  const calls = `${usage.modelCalls} model call${usage.modelCalls === 1 ? '' : 's'}`;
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
