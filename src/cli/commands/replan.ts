import { setTimeout as sleep } from 'node:timers/promises';
import { YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { Plan } from '../../core/plan.js';
import { readPlanFile } from '../../define/plans/plan-file.js';
import { note } from '../../platform/terminal/output.js';
import { openTask } from '../access/session.js';
import { commandLine } from '../project/command-line.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  plan?: string;
}

/** A task that is between steps has checked a plan by then. A busy one does so later, in its record. */
const checkTime = 1_500;

export default async function replan(id: string, reason: string | undefined, options: Options): Promise<void> {
  if (!reason?.trim() && options.plan === undefined) {
    throw new YnuoError('bad_usage', 'Give a reason that says what should change, or the new steps with --plan.');
  }
  const plan = options.plan === undefined ? undefined : await readPlanFile(options.plan);
  if (plan !== undefined && !(isObject(plan) && Array.isArray(plan.steps))) {
    throw new YnuoError('invalid_plan', `${options.plan} is no plan. A plan needs a list of "steps".`);
  }
  const task = await openTask(id, options);
  const before = await task.status();
  await task.replan(reason ?? '', { plan: plan as Plan | undefined });
  if (before.warning) return note(`The replan is kept for the next worker. ${before.warning.message}`);

  await sleep(checkTime);
  const since = before.record?.at(-1)?.at ?? '';
  const refusal = (await task.status()).record?.find(({ type, at }) => type === 'refused' && at > since);
  if (refusal) throw new YnuoError('replan_refused', refusal.message);
  note(`Sent. It takes effect at the next step boundary, and the outcome is in the record: ${commandLine('show', id)}`);
}
