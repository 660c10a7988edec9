export type { AttachmentInfo, AttachmentInput } from '../core/attachments.js';
export type { AuditEntry, CallTrace } from '../core/contracts/audit.js';
export type { CapUse, Halt, Reservation, Reservations } from '../core/contracts/controls.js';
export type { SessionMessage, SessionRequest, SessionSummary, StreamPart } from '../core/conversation.js';
export { YnuoError } from '../core/errors.js';
export type { EventData, EventType, TaskEvent } from '../core/events.js';
export type {
  Approval,
  Approvers,
  Effect,
  GoalReport,
  OpenWait,
  Resolution,
  StepReport,
  TaskResult,
  TaskState,
  TaskStatus,
  TypedTaskResult,
  Usage,
  Wait,
} from '../core/task.js';
export type { EraseResult, UsageTotals } from '../core/tenants.js';
export type {
  ListOptions,
  SendOptions,
  SessionOptions,
  StartOptions,
  UsageOptions,
  YnuoClient,
} from './client.js';
export type { HaltOptions, ReservationFilter } from './controls.js';
export { type CreateClientOptions, createClient } from './create-client.js';
export type { TaskSummary } from './lists/list-tasks.js';
export type { AuditOptions } from './reads/audit.js';
export type {
  RerunOptions,
  ResultOptions,
  Task,
  UnmaskOptions,
  VerdictOptions,
  WatchedPart,
} from './task/task.js';
