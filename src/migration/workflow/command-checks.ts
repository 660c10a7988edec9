// The checks of an update that only a worker can make. A signal skips them, and meets the same rules later.
import { ApplicationFailure } from '@temporalio/workflow';
import type { Reason } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import { refuseReplan, whyNoPlanner } from '../core/decisions/replanning.js';
import type { ReplanRequest } from '../core/state.js';
import { waitingFor } from '../core/status.js';
import { reasonOf } from './activities.js';
import { progressOf } from './activity-inputs.js';
import type { Task } from './task.js';

function refuse({ code, message }: Reason): never {
  throw ApplicationFailure.nonRetryable(message, code);
}

/** Returns nothing for an approval that changes no arguments. */
export function checkEdit(task: Task, { id, args }: Record<string, unknown>): Promise<void> | undefined {
  const wait = waitingFor(task.state).find((open) => open.id === id);
  if (wait?.kind !== 'approval' || !isObject(args) || !task.patched('editedArguments')) return undefined;
  return task
    .runNow('checkEdit', { wait, args: args as Json }, { summary: `Check the arguments of ${wait.tool}` })
    .catch((error) => refuse(reasonOf(error)));
}

/** Checks the replan that was just queued, without waiting for a step boundary, which may be days away. */
export async function checkReplan(task: Task): Promise<void> {
  const { state } = task;
  const request = state.replans.at(-1) as ReplanRequest;
  await task.waitFor(() => state.begun !== undefined || state.ending !== undefined);
  // Its steps may build on a plan that is not there yet.
  const isEarly = !state.plan || state.replans.some((other) => other !== request && (other.plan || other.started));
  const problem = isEarly || state.ending ? undefined : await problemWith(task, request);
  if (problem && request.started) await task.waitFor(() => !state.replans.includes(request) || !task.mayRun());
  if (problem && state.replans.includes(request)) {
    if (request.started) refuse(problem);
    state.replans = state.replans.filter((other) => other !== request);
    refuseReplan(task, [request], problem);
    task.changed = true;
  }
  if (request.refusal) refuse(request.refusal);
}

async function problemWith(task: Task, { plan, started }: ReplanRequest): Promise<Reason | undefined> {
  const refusal = plan || started ? undefined : whyNoPlanner(task);
  if (refusal) return refusal;
  const check = async (): Promise<undefined> => {
    await task.runNow('checkReplan', { ...(await progressOf(task)), plan }, { summary: 'Check the replan' });
  };
  return task.trackInFlight(check).catch(reasonOf);
}
