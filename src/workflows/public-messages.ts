// Typed handles for plain Temporal clients. All are exported from `ynuo/workflows`.
import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { AnyObject, Json } from '../core/json.js';
import type { Plan } from '../core/plans/plan.js';
import type { Resolution, TaskStatus } from '../core/task.js';

export const statusQuery = defineQuery<TaskStatus>('status');
export const replanSignal = defineSignal<[{ reason: string; plan?: Plan; by?: string }]>('replan');
export const replanUpdate = defineUpdate<void, [{ reason: string; plan?: Plan; by?: string }]>('replan');
export const approveUpdate = defineUpdate<
  void,
  [{ id: string; by?: string; permissions?: string[]; reason?: string; args?: AnyObject }]
>('approve');
export const rejectUpdate = defineUpdate<void, [{ id: string; by?: string; reason?: string }]>('reject');
export const answerUpdate = defineUpdate<void, [{ id: string; value: Json | AnyObject; by?: string }]>('answer');
export const resolveUpdate = defineUpdate<void, [{ id: string; by?: string } & Resolution]>('resolve');
export const messageSignal = defineSignal<[{ text: string; id?: string; by?: string }]>('message');
export const messageUpdate = defineUpdate<void, [{ text: string; id?: string; by?: string }]>('message');
export const eventSignal =
  defineSignal<[{ name: string; value?: Json | AnyObject; id?: string; by?: string }]>('event');
export const eventUpdate = defineUpdate<void, [{ name: string; value?: Json | AnyObject; id?: string; by?: string }]>(
  'event',
);
export const pauseUpdate = defineUpdate<void>('pause');
export const resumeUpdate = defineUpdate<void>('resume');
export const abortUpdate = defineUpdate<void, [{ rollback?: boolean; reason?: string; by?: string }?]>('abort');
