import { ApplicationFailure, defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
import { commandNames, prepareCommand, refuseSignal } from '../core/commands.js';
import { applyVerdict } from '../core/decisions/input-requests.js';
import { applyReport } from '../core/decisions/orders.js';
import { YnuoError } from '../core/errors.js';
import { statusOf } from '../core/status.js';
import { reportSignal, slotSignal, stopSignal, verdictSignal } from './messages.js';
import { statusQuery } from './public-messages.js';
import { applySlotNotice } from './slots.js';
import type { Task } from './task.js';

/** Every command is both an update, whose sender learns of a refusal, and a signal, whose refusal is recorded. */
export function setMessageHandlers(task: Task): void {
  setHandler(statusQuery, () => statusOf(task.state));
  for (const name of commandNames) {
    const prepare = (args: unknown[]): (() => void) => {
      try {
        return prepareCommand(task, name, args);
      } catch (error) {
        throw error instanceof YnuoError ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
      }
    };
    const validator = (...args: unknown[]): void => void prepare(args);
    setHandler(defineUpdate<void, unknown[]>(name), (...args) => prepare(args)(), { validator });
    setHandler(defineSignal<unknown[]>(name), (...args) => {
      try {
        prepareCommand(task, name, args)();
      } catch (error) {
        if (!(error instanceof YnuoError)) throw error;
        refuseSignal(task, name, error);
      }
    });
  }
  setHandler(verdictSignal, ({ id, verdict }) => applyVerdict(task, id, verdict));
  setHandler(stopSignal, () =>
    task.end({ status: 'aborted', reason: { code: 'aborted', message: 'Its controller has failed.' } }),
  );
  setHandler(reportSignal, (report) => applyReport(task, report));
  setHandler(slotSignal, (notice) => applySlotNotice(task, notice));
}
