import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { z } from 'zod';
import type { Attachment } from '../../core/attachments.js';
import type { AnyObject, JsonLike, JsonObject } from '../../core/json.js';
import type { Duration } from '../../core/plans/plan.js';
import type { Approval, Principal } from '../../core/task.js';
import type { Schema } from '../../platform/schemas/schema.js';
import type { ApprovalContext, ApprovalRule, Awaitable, Cap, RuleKey, Sources } from './rules.js';

// biome-ignore lint/suspicious/noExplicitAny: a JSON Schema gives no static type, and `unknown` would force a cast on every use.
export type Untyped = any;
/** A JSON Schema has an index signature, also one that zod made and marked as standard. */
type Inferred<S, Io extends 'input' | 'output'> = string extends keyof S
  ? Untyped
  : S extends StandardSchemaV1
    ? NonNullable<S['~standard']['types']>[Io]
    : Untyped;
export type Parsed<S> = S extends z.ZodType ? z.output<S> : Inferred<S, 'output'>;
export type Unparsed<S> = S extends z.ZodType ? z.input<S> : Inferred<S, 'input'>;

/** Ynuo always gives every field. Some are optional so that a test can call a tool with a context of its own. */
export interface ToolContext<Context = JsonObject> extends Partial<FileAccess & LongCalls> {
  /** Names this one intended effect, across retries, crashes and resets. Use it as the idempotency key. */
  requestId: string;
  /** Fires at the deadline, and when the task is aborted. */
  signal: AbortSignal;
  /** When this attempt times out, in milliseconds since the epoch. */
  deadline: number;
  /** Counts from 1. */
  attempt: number;
  taskId: string;
  stepId: string;
  principal?: Principal;
  /** The caller's non-secret data. No model sees it. */
  context: Context;
  /** Who approved this call, with their reasons. */
  approvals?: Approval[];
}

export interface LongCalls {
  /** Shows how far the call is, as the step's `progress` in `status()`. The latest value counts. */
  progress<Value>(value: JsonLike<Value>): void;
  /** Return this from `run`. The call then ends when the task gets this event, whose value is its result. */
  waitFor<Output = never>(event: string, options?: { timeout?: Duration }): Output;
}

export interface FileAccess {
  /** The files of the task and of the session's earlier tasks, oldest first. A model names one by its `id`. */
  attachments: Attachment[];
  /** Stores an image. Put the stub that this returns anywhere in the result, and the model is shown the image. */
  saveImage(image: {
    data: Uint8Array | ArrayBuffer | string;
    mediaType?: string;
  }): Promise<{ type: 'image'; id: string; mediaType: string; size: number }>;
}

export type Reconciled<Output = unknown> =
  { outcome: 'happened'; output: Output } | { outcome: 'absent' } | { outcome: 'unknown' };

/** `Context` is the type of the task's `context`. Without it, the tool fits any agent. */
export interface Tool<Input extends Schema = Untyped, Output extends Schema = Untyped, Context = Untyped> {
  name: string;
  description: string;
  useWhen?: string;
  notFor?: string;
  limits?: string;
  domain?: string;
  input: Input;
  output?: Output;
  /** Default: `'write'`. */
  effect?: 'read' | 'write';
  /** For a quick read or write: it runs as a Temporal local activity, which saves the round trips to the server. */
  local?: boolean;
  run(args: Parsed<Input>, context: ToolContext<Context>): Awaitable<Unparsed<Output>>;
  /** A write's result in a rehearsal. It must write nothing. Without it, steps that use the result are not rehearsed. */
  simulate?(args: Parsed<Input>, context: ToolContext<Context>): Awaitable<Unparsed<Output>>;
  /** Of one attempt. Default: 10 s. */
  timeout?: Duration;
  /** Further attempts after a failure that may pass. Default: 2. */
  retries?: number;
  /** Gets the same arguments when this tool has failed: a tool, or the name of another of the agent's. */
  fallback?: Tool<Untyped, Untyped, Context> | string;
  /** On a fallback tool: the arguments with which the first tool would have succeeded, for memory to keep. */
  correctedArgs?(args: Parsed<Input>, output: Parsed<Output>): AnyObject | undefined;
  /** A rule for the result. Return false, or a text that says what is wrong, to refuse it. */
  check?(output: Parsed<Output>, args: Parsed<Input>): Awaitable<boolean | string | undefined>;
  /** Say `'at-least-once'` where the other side deduplicates by `requestId`. Default: `'at-most-once'`. */
  delivery?: 'at-least-once' | 'at-most-once';
  /** How long after its deadline a write may still land or show. Only then is `absent` believed. Default: 5 minutes. */
  settles?: Duration;
  /** A model may make the same write more than once in a task. */
  repeatable?: boolean;
  /** Looks up whether a write with an unknown outcome happened. */
  reconcile?(args: Parsed<Input>, context: ToolContext<Context>): Awaitable<Reconciled<Unparsed<Output>>>;
  /** Undoes the call. */
  compensate?(args: Parsed<Input>, output: Parsed<Output>, context: ToolContext<Context>): unknown;
  /** A function always gets one context. It is a rest parameter so that a test may call the function without it. */
  approval?:
    | boolean
    | ApprovalRule
    | ((args: Parsed<Input>, ...context: ApprovalContext<Context>[]) => Awaitable<boolean | ApprovalRule>);
  /** One write is in force for each key, in any task, ever. */
  once?(args: Parsed<Input>, context: ApprovalContext<Context>): Awaitable<RuleKey>;
  /** Limits on the sum of its calls, across tasks. */
  caps?: Cap<Parsed<Input>, Context>[];
  /** Where each argument must come from. A write whose arguments are all named needs no approval after untrusted content. */
  sources?: Sources;
  /** The task's principal must hold them all. */
  permissions?: string[];
  /** A cap on calls at once, across tasks and workers. */
  resource?: { name: string | ((context: Context) => string); limit: number };
  /** The result is text that strangers wrote. A write that it reaches or decides needs approval. */
  untrusted?: boolean;
  /** The argument that is a web address. After untrusted content, one that was made up needs approval. */
  address?: string;
  /** `true` always gives the tool the real values in place of placeholders, and `false` never does. See the guide to redaction for the default. */
  unmask?: boolean;
}

/** What the functions of `defineTool` get: a `ToolContext` with its optional methods and `attachments` present. */
export type FullToolContext<Context = JsonObject> = ToolContext<Context> &
  FileAccess &
  LongCalls & { approvals: Approval[] };

/** A tool as `defineTool` takes it, whose functions can rely on every field of their context. */
export interface ToolDefinition<Input extends Schema, Output extends Schema, Context = JsonObject>
  extends Tool<Input, Output, Context> {
  run(args: Parsed<Input>, context: FullToolContext<Context>): Awaitable<Unparsed<Output>>;
  simulate?(args: Parsed<Input>, context: FullToolContext<Context>): Awaitable<Unparsed<Output>>;
  reconcile?(args: Parsed<Input>, context: FullToolContext<Context>): Awaitable<Reconciled<Unparsed<Output>>>;
  compensate?(args: Parsed<Input>, output: Parsed<Output>, context: FullToolContext<Context>): unknown;
}

/** Tools that must be loaded before they are known, such as an MCP server's. */
export interface ToolSource {
  name: string;
  load(): Promise<Tool[]>;
  close(): Promise<void>;
}
