import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { LockNotice, LockTicket } from '../core/contracts/locks.js';
import type { Json } from '../core/json.js';
import type { Plan } from '../core/plan.js';
import type { Resolution, TaskStatus } from '../core/task.js';
import type { OrderReport, Verdict } from '../core/work.js';

export const statusQuery = defineQuery<TaskStatus>('status');
export const replanSignal = defineSignal<[{ reason: string; plan?: Plan }]>('replan');

export const replanUpdate = defineUpdate<void, [{ reason: string; plan?: Plan }]>('replan');
export const approveUpdate = defineUpdate<void, [{ id: string; by?: string; reason?: string }]>('approve');
export const rejectUpdate = defineUpdate<void, [{ id: string; by?: string; reason?: string }]>('reject');
export const answerUpdate = defineUpdate<void, [{ id: string; value: Json; by?: string }]>('answer');
export const resolveUpdate = defineUpdate<void, [{ id: string; by?: string } & Resolution]>('resolve');
export const pauseUpdate = defineUpdate<void>('pause');
export const resumeUpdate = defineUpdate<void>('resume');
export const abortUpdate = defineUpdate<void, [{ rollback?: boolean; reason?: string }?]>('abort');

// Between a controller and its executors.
export const reportSignal = defineSignal<[OrderReport]>('ynuo.report');
/** The controller has failed. Unlike an abort, this lets writes in flight finish. */
export const stopSignal = defineSignal('ynuo.stop');
export const verdictSignal = defineSignal<[{ id: string; verdict: Verdict }]>('ynuo.verdict');

// Between a task and a resource's workflow.
export const ticketSignal = defineSignal<[LockTicket]>('ynuo.ticket');
export const releaseSignal = defineSignal<[string]>('ynuo.release');
export const slotSignal = defineSignal<[LockNotice]>('ynuo.slot');
