import { condition } from '@temporalio/workflow';
import { applyPlanVerdict, planRequestOf } from '../core/decisions/plan-approval.js';
import type { InputRequest, Verdict } from '../core/work.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';

/** Returns nothing where the request expired first. */
export async function awaitVerdict(prompt: InputRequest): Promise<Verdict | undefined> {
  const decided = (): boolean => prompt.verdict !== undefined;
  if (prompt.wait.expiresAt === undefined) await condition(decided);
  else await waitUntil(Date.parse(prompt.wait.expiresAt), decided);
  const isBeingStored = (): boolean => prompt.verdict?.isLarge === true;
  if (isBeingStored()) await condition(() => !isBeingStored());
  return prompt.verdict;
}

/** Runs beside the scheduler, which must still take a replan while the plan waits. */
export async function awaitPlanVerdicts(task: Task): Promise<void> {
  for (;;) {
    await task.waitFor(() => planRequestOf(task.state) !== undefined);
    const request = planRequestOf(task.state);
    const verdict = request && (await awaitVerdict(request));
    if (request && planRequestOf(task.state) === request) applyPlanVerdict(task, verdict);
  }
}
