// A query makes a worker that is new to a workflow read its whole history, which may end in events that no workflow task
// has taken yet. Temporal's SDK hands them over at once, under the last task's clock, and keeps the workflow cached. A
// replay hands them over with their own task, and the code may then decide otherwise. So they are held back for that task.
import type { ActivateInput, WorkflowInterceptors } from '@temporalio/workflow';

type Activation = ActivateInput['activation'];
type Job = NonNullable<Activation['jobs']>[number];

const isMessage = (job: Job): boolean => Boolean(job.signalWorkflow ?? job.doUpdate);
const isLocalResult = (job: Job): boolean => job.resolveActivity?.isLocal === true;

export function interceptors(): WorkflowInterceptors {
  let last = { length: 0, size: 0 };
  let held: Job[] = [];

  function withJobsDue(activation: Activation): Activation {
    const now = { length: activation.historyLength ?? 0, size: Number(activation.historySizeBytes ?? 0) };
    // Only the start of a workflow task brings a new size, and old servers give none.
    const hasTask = now.size !== last.size || now.size === 0;
    // A local activity's result belongs to the task that is over.
    const isEarly = !hasTask && now.length > last.length && !activation.jobs?.some(isLocalResult);
    last = now;
    if (!isEarly && held.length === 0) return activation;
    const jobs = [...held, ...(activation.jobs ?? [])];
    held = isEarly ? jobs : [];
    // This is the order in which Temporal gives the jobs of one task.
    return {
      ...activation,
      jobs: isEarly ? [] : [...jobs.filter(isMessage), ...jobs.filter((job) => !isMessage(job))],
    };
  }

  return {
    internals: [
      {
        activate(input, next): void {
          const isQuery = input.activation.jobs?.some((job) => job.queryWorkflow);
          next(isQuery ? input : { ...input, activation: withJobsDue(input.activation) });
        },
      },
    ],
  };
}
