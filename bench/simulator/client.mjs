// The part of Temporal's client that Ynuo's client, its activities and the scenarios use.
import { WorkflowFailedError, WorkflowUpdateFailedError } from '@temporalio/client';
import { ApplicationFailure, WorkflowNotFoundError } from '@temporalio/common';
import { msToTs } from '@temporalio/common/time';
import { taskQueue, throughJson } from './worker.mjs';

const [scheduled, started] = [1, 2];
const maxPayload = 2 * 1024 * 1024;

const failureOf = ({ code, message } = {}, ...details) => ApplicationFailure.nonRetryable(message, code, ...details);

function describe({ workflowId, runId, firstRunId, type, status, memo, task, activities, historyLength, drainUntil }) {
  const pending = (isStarted, at) => ({ state: isStarted ? started : scheduled, scheduledTime: msToTs(at) });
  const raw = {
    workflowExecutionInfo: { execution: { workflowId, runId }, firstRunId, historyLength },
    pendingWorkflowTask: task && pending(task.worker, task.scheduledAt),
    pendingActivities: [...activities.values()].map((activity) => ({
      ...pending(activity.started, activity.scheduledAt),
      attempt: activity.attempt,
      activityType: { name: activity.type },
    })),
    pendingChildren: [],
    // Only the simulator can tell.
    drainUntil,
  };
  return { workflowId, runId, type, taskQueue, status: { name: status }, memo, raw };
}

/** `pass` is awaited on the way to the server and on the way back. A worker's activities have its `mark` in their IDs. */
export function clientOf(world, pass, mark = '') {
  const call =
    (request) =>
    async (...args) => {
      await pass();
      const reply = await request(...args);
      await pass();
      return reply;
    };

  function getHandle(workflowId, runId) {
    const find = ({ open = false } = {}) => {
      const execution = world.find(workflowId, runId);
      if (execution && (execution.isOpen || !open)) return execution;
      throw new WorkflowNotFoundError('The workflow is not open.', workflowId, runId);
    };
    const checkSize = (args) => {
      if (JSON.stringify(args).length > maxPayload) throw new Error('Blob data size exceeds limit.');
    };

    async function result() {
      while (find().isOpen) await new Promise((resolve) => find().onClose.push(resolve));
      const { status, result } = find();
      if (status === 'COMPLETED') return throughJson(result);
      const cause = status === 'FAILED' ? failureOf(result.reason, throughJson(result)) : new Error(status);
      throw new WorkflowFailedError('Workflow execution failed', cause);
    }

    /** Resolves once it has been accepted or refused. */
    function startUpdate(name, { args, updateId: id }) {
      checkSize(args);
      return new Promise((resolve, reject) => {
        let settle;
        const ended = new Promise((resolveEnd) => {
          settle = resolveEnd;
        });
        const result = call(async () => {
          const refusal = await ended;
          if (refusal) throw new WorkflowUpdateFailedError('Workflow Update failed', failureOf(refusal));
        });
        const update = {
          id,
          kind: 'update',
          json: JSON.stringify({ type: 'update', id, name, args }),
          accept() {
            resolve({ result });
            return update;
          },
          end(refusal) {
            resolve({ result });
            settle(refusal);
          },
          vanish: () => reject(new Error('The connection to the server broke.')),
          resend: async () => {
            try {
              find({ open: true }).update(update);
            } catch (error) {
              reject(error);
            }
          },
        };
        update.resend();
      });
    }

    return {
      describe: call(() => describe(find())),
      signal: call((name, ...args) => {
        checkSize(args);
        find({ open: true }).add({ type: 'signal', name, args });
      }),
      query: call(() => new Promise((resolve) => find().query({ resolve }))),
      cancel: call(() => find().requestCancel()),
      terminate: call((reason) => find({ open: true }).terminate(reason)),
      startUpdate: call(startUpdate),
      result: call(result),
    };
  }

  const start = (type, { workflowId, args = [], memo }) => world.start({ type, workflowId, args, memo });
  return {
    options: { namespace: 'default' },
    withAbortSignal: (signal, request) =>
      new Promise((resolve, reject) => {
        signal.addEventListener('abort', () => reject(signal.reason), { once: true });
        request().then(resolve, reject);
      }),
    withDeadline: (_deadline, request) => request(),
    workflow: {
      getHandle,
      start: call(start),
      signalWithStart: call((type, options) => {
        start(type, options);
        world.signal(options.workflowId, options.signal, options.signalArgs);
      }),
      async execute(type, options) {
        await call(start)(type, options);
        return (await getHandle(options.workflowId).result()).served;
      },
      count: call(() => ({ count: 0 })),
    },
    workflowService: {
      describeTaskQueue: call(() => ({ pollers: [{ lastAccessTime: msToTs(world.polledAt) }] })),
      describeWorkflowExecution: call(({ execution }) => {
        const { isOpen, activities } = world.find(execution.workflowId, execution.runId);
        const pending = [...activities].map(([id, { state, attempt }]) => ({ activityId: id + mark, state, attempt }));
        return { pendingActivities: isOpen ? pending : [] };
      }),
      resetStickyTaskQueue: async () => {},
    },
  };
}
