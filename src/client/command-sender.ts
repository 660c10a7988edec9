import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  type WorkflowExecutionDescription,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { argumentsOf } from '../core/command-fields.js';
import type { CommandName } from '../core/commands.js';
import { hasCode, YnuoError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { isOpen } from './describe.js';
import { commandArgument } from './options.js';
import { aboutTask, type Records } from './records.js';
import { sendUpdate } from './send-update.js';
import { openRequests } from './status.js';
import { unwrapFailure } from './workers.js';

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
