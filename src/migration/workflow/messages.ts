import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { TaskSnapshot } from '../../core/contracts/activities.js';
import type { ForTask } from '../../core/contracts/common.js';
import type { SlotNotice, SlotTicket } from '../../core/contracts/waits.js';
import { snapshotQueryName } from '../../core/names.js';
import type { OrderReport, Verdict } from '../core/work.js';

// Between a controller and its sub-agents.
export const reportSignal = defineSignal<[OrderReport]>('ynuo.report');
/** The controller has failed. Unlike an abort, this lets writes in flight finish. */
export const stopSignal = defineSignal('ynuo.stop');
/** How many messages the root task has. */
export const messagesSignal = defineSignal<[number]>('ynuo.messages');
/** The store has new outside events. */
export const eventsSignal = defineSignal('ynuo.events');
export const verdictSignal = defineSignal<[{ id: string; verdict: Verdict }]>('ynuo.verdict');

// Between a task and a resource's workflow.
export const ticketSignal = defineSignal<[SlotTicket]>('ynuo.ticket');
export const releaseSignal = defineSignal<[string]>('ynuo.release');
export const slotSignal = defineSignal<[SlotNotice]>('ynuo.slot');

// From the worker that prepares a rerun.
export const snapshotQuery = defineQuery<TaskSnapshot & Partial<ForTask>>(snapshotQueryName);
