import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  type WorkflowExecutionDescription,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  type WorkflowUpdateHandle,
} from '@temporalio/client';
import { hasAgreed } from '../../core/approvers.js';
import type { CommandName } from '../../core/commands/commands.js';
import { argumentsOf } from '../../core/commands/fields.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Approvers } from '../../core/task.js';
import { commandArgument } from '../options/options.js';
import { aboutTask, type Records } from '../reads/records.js';
import { isOpen } from '../temporal/describe.js';
import { failedPrecondition, grpcCodeOf, retryWhileOverloaded, watchForStall } from '../temporal/outages.js';
import { requirePoller, unwrapFailure, watchWorkers } from '../temporal/workers.js';
import { openRequests } from './status.js';

const controllerTries = 4;
const controllerRetryDelay = 500;

/** Sends commands to one task, as signals or as updates. */
export class CommandSender {
  readonly #records: Records;
  readonly #client: Client;

  constructor(
    records: Records,
    readonly id: string,
  ) {
    this.#records = records;
    this.#client = records.temporal;
  }

  /** A sub-agent's request is settled through the root task, so that of two verdicts only one is taken. */
  async settle(name: CommandName, options: unknown, others: { id: string; value?: Json }): Promise<void> {
    commandArgument(name, options, others);
    const description = await this.describeOpen();
    const { controller } = description.memo ?? {};
    for (let tries = 0; typeof controller === 'string' && tries < controllerTries; tries += 1) {
      try {
        return await new CommandSender(this.#records, controller).settle(name, options, others);
      } catch (error) {
        if (!hasCode(error, 'unknown_request')) throw error;
        // The controller may not have heard of the request yet.
        await sleep(controllerRetryDelay);
        if (!(await openRequests(this.#records, this.id)).some(({ id }) => id === others.id)) throw error;
      }
    }
    return this.update(name, options, others, description);
  }

  async describeOpen(): Promise<WorkflowExecutionDescription> {
    const found = await this.#records.find(this.id);
    if (found.run && isOpen(found.run)) return found.run;
    throw new YnuoError(
      'task_ended',
      `The task "${this.id}" has ended as ${aboutTask(found).state}, and takes no more commands.`,
    );
  }

  /** Temporal stores a signal, so it needs no running worker. */
  async signal(name: CommandName, argument: object): Promise<void> {
    await this.describeOpen();
    await this.#translateErrors(
      this.#client.workflow.getHandle(this.id).signal<object[]>(name, ...argumentsOf(name, argument)),
    );
  }

  async update(
    name: CommandName,
    options: unknown,
    others?: object,
    open?: WorkflowExecutionDescription,
  ): Promise<void> {
    const argument = commandArgument(name, options, others);
    await this.#translateErrors(sendUpdate(this.#client, open ?? (await this.describeOpen()), name, argument));
  }

  async #translateErrors(command: Promise<unknown>): Promise<void> {
    try {
      await command;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) await this.describeOpen();
      const failure = error instanceof WorkflowUpdateFailedError ? unwrapFailure(error) : error;
      if (!hasCode(failure, 'AcceptedUpdateCompletedWorkflow')) throw failure;
      throw new YnuoError('task_ended', `The task "${this.id}" ended before it had carried out the command.`);
    }
  }
}

// Temporal keeps an update that its sender has given up on. So each says until when it may be accepted, and the client
// gives up only well after that.

type Run = Pick<WorkflowExecutionDescription, 'workflowId' | 'taskQueue'>;
type Accepted = WorkflowUpdateHandle<unknown>;

const timeToAccept = 4_000;
/** Longer than `timeToAccept` and the workflow task that records the acceptance together. */
const timeToGiveUp = 10_000;

async function sendUpdate(client: Client, run: Run, name: string, argument: object): Promise<void> {
  await requirePoller(client, run.taskQueue);
  try {
    const args = argumentsOf(name, argument, { notAfter: Date.now() + timeToAccept });
    const accepted = await acceptOrGiveUp(client, run, (signal) => startUpdate(client, run, name, args, signal));
    await retryWhileOverloaded(accepted.result);
  } catch (error) {
    if (!(error instanceof WorkflowUpdateFailedError) || !hasCode(unwrapFailure(error), 'expired')) throw error;
    // A worker lives, though it is slow or its clock is ahead. This update never expires, so it is never given up on.
    const accepted = await startUpdate(client, run, name, argumentsOf(name, argument));
    await retryWhileOverloaded(accepted.result);
  }
}

/**
 * Resolves once a worker has accepted or refused it. Temporal drops an update whose workflow task fails, as one does
 * when a signal comes just before continue-as-new. So it is sent again, and its ID makes the repeats count once.
 */
async function startUpdate(
  client: Client,
  { workflowId }: Run,
  name: string,
  args: unknown[],
  signal?: AbortSignal,
): Promise<Accepted> {
  const options = { args: args as [unknown], updateId: randomUUID(), waitForStage: 'ACCEPTED' } as const;
  for (; ; await sleep(1_000, undefined, { signal })) {
    try {
      return await retryWhileOverloaded(() => client.workflow.getHandle(workflowId).startUpdate(name, options));
    } catch (error) {
      if (grpcCodeOf(error) !== failedPrecondition) throw error;
    }
  }
}

async function acceptOrGiveUp(
  client: Client,
  run: Run,
  start: (signal: AbortSignal) => Promise<Accepted>,
): Promise<Accepted> {
  const finished = new AbortController();
  const { signal } = finished;
  const sentAt = Date.now();
  const giveUp = async (error: unknown): Promise<never> => {
    await sleep(Math.max(sentAt + timeToGiveUp - Date.now(), 0), undefined, { signal });
    throw error;
  };
  try {
    return await Promise.race([
      client.withAbortSignal(signal, () => start(signal)),
      Promise.race([
        watchWorkers(client, run.taskQueue, timeToGiveUp, signal),
        watchForStall(client, run.workflowId, signal),
      ]).catch(giveUp),
    ]);
  } finally {
    finished.abort();
  }
}

/** A task with a local call in flight shows a verdict only after that call. */
const timeToShow = 10_000;

/** After an approval that the task has taken: who must yet approve the request, or nothing where it is closed. */
export async function findStillNeeded(
  records: Records,
  taskId: string,
  approval: { id: string; by: string; args?: unknown },
): Promise<Approvers | undefined> {
  // An edit ends the request that it was made on.
  if (approval.args !== undefined) return undefined;
  // The root task takes the verdict, and a sub-agent hears of it only later.
  const controller = (await records.find(taskId)).run?.memo?.controller;
  if (typeof controller === 'string') return findStillNeeded(records, controller, approval);
  for (const until = Date.now() + timeToShow; ; await sleep(100)) {
    const wait = (await openRequests(records, taskId)).find(({ id }) => id === approval.id);
    const approvers = wait?.kind === 'approval' ? wait.approvers : undefined;
    if (!approvers || hasAgreed(approvers, approval.by) || Date.now() > until) return approvers;
  }
}
