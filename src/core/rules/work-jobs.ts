// The activities that take a step, or one item of it, from one stage to the next.
import type { Reason } from '../errors.js';
import { type Call, callsOf, type Work, workName } from '../machine/work.js';
import {
  type ActivityJob,
  type ActivityName,
  activityJob,
  type InputOf,
  isDeferred,
  type ResultOf,
  type Task,
} from './task.js';

export function workOwner(work: Work): string {
  return `step ${workName(work)}`;
}

export function callOwner(work: Work, { position }: Call): string {
  return `call ${workName(work)}${position && ` ${position}`}`;
}

export function isInFlight(task: Task, work: Work): boolean {
  return task.isBusy(workOwner(work)) || callsOf(work).some((call) => task.isBusy(callOwner(work, call)));
}

/** Work that has something in flight is neither finished nor withdrawn, so it is there. */
export function findWork({ state }: Task, name: string): Work {
  return state.works.find((work) => workName(work) === name) as Work;
}

function failWork(_task: Task, work: Work, reason: Reason): void {
  work.stage = { at: 'failed', reason, final: reason.code.startsWith('model_') };
}

export function workJob<Name extends ActivityName>(
  activity: Name,
  done: (task: Task, work: Work, result: ResultOf<Name>) => void,
  failed: typeof failWork = failWork,
): ActivityJob<Name, string> {
  return activityJob<Name, string>(activity, {
    name: `${activity}ForStep`,
    done(task, result, name) {
      if (isDeferred(result)) return;
      const work = findWork(task, name);
      work.fresh = undefined;
      done(task, work, result);
    },
    failed(task, reason, name) {
      if (task.state.ending) return;
      const work = findWork(task, name);
      work.fresh = undefined;
      failed(task, work, reason);
    },
  });
}

export function runForWork<Name extends ActivityName>(
  task: Task,
  work: Work,
  job: ActivityJob<Name, string>,
  input: InputOf<Name>,
  action: string,
): void {
  const about = workName(work);
  const options = {
    about,
    label: job.activity,
    summary: `${about}: ${action}`,
    stops: 'read',
    deferrable: true,
  } as const;
  task.run(workOwner(work), job, input, options);
}
