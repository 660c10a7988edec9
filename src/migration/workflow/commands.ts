import {
  ApplicationFailure,
  defineQuery,
  defineSignal,
  defineUpdate,
  type SignalDefinition,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { refusalIfExpired } from '../../core/commands/fields.js';
import { YnuoError } from '../../core/errors.js';
import { type CommandName, commandNames, fieldsOf, prepareCommand, refuseSignal } from '../core/commands.js';
import { snapshotOf } from '../core/decisions/activity-inputs.js';
import { applyVerdict } from '../core/decisions/input-requests.js';
import { noteMessages } from '../core/decisions/messages.js';
import { applyReport } from '../core/decisions/orders.js';
import { noteEvents } from '../core/decisions/outside-events.js';
import { isWellFormed } from '../core/internal-signals.js';
import { statusOf } from '../core/status.js';
import { checkEdit, checkReplan } from './command-checks.js';
import {
  eventsSignal,
  messagesSignal,
  reportSignal,
  slotSignal,
  snapshotQuery,
  stopSignal,
  verdictSignal,
} from './messages.js';
import { letEventsGoFirst } from './ordering.js';
import { applySlotNotice } from './slots.js';
import { awaitStored, storeCommandEffects } from './storing.js';
import type { Task } from './task.js';

/** Every command is both an update, whose sender learns of a refusal, and a signal, whose refusal is recorded. */
export function setMessageHandlers(task: Task): void {
  setHandler(defineQuery('status'), () => statusOf(task.state));
  setHandler(snapshotQuery, () => snapshotOf(task));
  for (const name of commandNames) {
    setUpdateHandler(task, name);
    setHandler(defineSignal<unknown[]>(name), (...args) => {
      try {
        prepareCommand(task, name, args, () => task.patched('strictSignals'))();
        void storeCommandEffects(task);
      } catch (error) {
        if (!(error instanceof YnuoError)) throw error;
        refuseSignal(task, name, error);
      }
    });
  }
  setHandler(stopSignal, () =>
    task.end({ status: 'aborted', reason: { code: 'aborted', message: 'Its controller has failed.' } }),
  );
  setHandler(eventsSignal, () => noteEvents(task.state));
  setInternalHandler(task, verdictSignal, ({ id, verdict }) => {
    applyVerdict(task, id, verdict);
    void storeCommandEffects(task);
  });
  setInternalHandler(task, messagesSignal, (count) => task.state.lineage && noteMessages(task, count));
  setInternalHandler(task, reportSignal, (report) => applyReport(task, report));
  setInternalHandler(task, slotSignal, (notice) => applySlotNotice(task, notice));
}

function setUpdateHandler(task: Task, name: CommandName): void {
  const prepare = (args: unknown[], strict: boolean): (() => void) => {
    try {
      return prepareCommand(task, name, args, () => strict);
    } catch (error) {
      throw error instanceof YnuoError ? ApplicationFailure.nonRetryable(error.message, error.code) : error;
    }
  };
  // A validator doesn't run in a replay, so it can be stricter than 0.1.0 was without a patch.
  const validator = (...args: unknown[]): void => {
    const refusal = refusalIfExpired(args, workflowInfo().unsafe.now());
    if (refusal) throw ApplicationFailure.nonRetryable(refusal.message, refusal.code);
    task.validate(() => prepare(args, true));
  };
  const carryOut = (args: unknown[]): Promise<void> | undefined => {
    prepare(args, false)();
    const message = name === 'message' && task.state.inbox?.at(-1);
    const storing = storeCommandEffects(task);
    if (name === 'replan' && task.patched('checkedReplan')) return checkReplan(task);
    return message ? awaitStored(task, message) : storing;
  };
  // Another verdict may come while the arguments are checked, and then this one is refused.
  const handle = (args: unknown[]): Promise<void> | undefined =>
    (name === 'approve' ? checkEdit(task, fieldsOf(name, args)) : undefined)?.then(() => carryOut(args)) ??
    carryOut(args);
  const handler = (...args: unknown[]): Promise<void> | undefined =>
    task.patched('eventsFirst') ? letEventsGoFirst().then(() => handle(args)) : handle(args);
  setHandler(defineUpdate<void, unknown[]>(name), handler, { validator });
}

function setInternalHandler<Payload>(
  task: Task,
  signal: SignalDefinition<[Payload]>,
  handle: (payload: Payload) => void,
): void {
  setHandler(signal, (payload) => {
    if (isWellFormed(signal.name, payload)) return handle(payload);
    refuseSignal(task, signal.name, new YnuoError('invalid_command', 'It is malformed. Only Ynuo sends this signal.'));
  });
}
