// The rules that a company puts on its tools and agents, as users write them, and the checks of their form.

import { z } from 'zod';
import { durationForms, toMilliseconds } from '../../core/durations.js';
import type { JsonObject } from '../../core/json.js';
import type { Duration } from '../../core/plans/plan.js';
import { quote } from '../../core/suggest.js';
import type { Principal } from '../../core/task.js';
import * as is from '../../platform/options.js';

export type Awaitable<T> = T | Promise<T>;

/** Whom a task acts for. */
export interface Owner<Context = JsonObject> {
  principal?: Principal;
  context: Context;
}

/** What a rule is told of a call that has not been sent. */
export interface ApprovalContext<Context = JsonObject> extends Owner<Context> {
  requestId: string;
  taskId: string;
  stepId: string;
}

/** A text or a number, or a list or object of such. A part that is missing or empty stops the call. */
export type RuleKey =
  string | number | boolean | bigint | Date | undefined | null | readonly RuleKey[] | { [name: string]: RuleKey };

export interface Cap<Args, Context = JsonObject> {
  /** Tools that share the name share the cap. */
  name: string;
  /** Each value has a sum of its own. Default: one sum for all. */
  by?(args: Args, context: ApprovalContext<Context>): Awaitable<RuleKey>;
  /** Default: 1. */
  amount?(args: Args, context: ApprovalContext<Context>): Awaitable<number>;
  max: number;
  /** How far back the sum reaches. Default: for ever. */
  per?: Duration;
}

/** Caps what the models of an agent's tasks and their sub-agents take together. It has one of the two maximums. */
export interface AgentCap<Context = JsonObject> {
  name: string;
  by?(owner: Owner<Context>): Awaitable<RuleKey>;
  maxCost?: number;
  maxTokens?: number;
  per?: Duration;
}

/** For each argument, the values of which it must equal one, such as `get_order.vendor.iban` or `inputs.cents`. */
export type Sources = Record<string, readonly string[] | 'any'>;

/** Different people, and none of them the task's principal. */
export interface ApprovalRule {
  /** Default: 1. */
  approvers?: number;
  /** Each must hold it. */
  permission?: string;
  /** After this time `onWaiting` runs again, and this permission counts too. */
  escalate?: { after: Duration; permission?: string };
}

/** A call as a policy sees it, with its real values. */
// biome-ignore lint/suspicious/noExplicitAny: a policy sees the calls of all tools.
export interface PolicyCall<Value = any> {
  tool: string;
  effect: 'read' | 'write';
  args: Value;
  /** The calls of the task and its session that have succeeded and are not undone, oldest first. */
  earlier: readonly { tool: string; args: Value; output: Value }[];
}

export type PolicyDecision = { deny: string } | { ask: boolean | ApprovalRule } | undefined | null | false;

/** An open request holds the names of all who have agreed. */
const maxApprovers = 10;

const period = is.duration.refine((per) => toMilliseconds(per) > 0).describe(`${durationForms}, above 0`);
const capFields = { name: is.filledText, by: is.callable, per: period };

function capList(cap: z.ZodType<{ name: string }>): z.ZodType {
  return z
    .array(cap)
    .superRefine((caps, context) => {
      for (const { name } of caps.filter((one, index) => caps.findIndex((other) => other.name === one.name) < index))
        is.report(context, `has two caps named ${quote(name)}. Rename one.`);
    })
    .describe('a list of caps');
}

export const toolCaps = capList(is.options({ ...capFields, amount: is.callable, max: is.amount }, 'name', 'max'));

export const agentCaps = capList(
  is
    .options({ ...capFields, maxCost: is.amount, maxTokens: is.amount }, 'name')
    .superRefine(({ name, maxCost, maxTokens }, context) => {
      if ((maxCost === undefined) === (maxTokens === undefined))
        is.report(context, `must give its cap ${quote(name)} either "maxCost" or "maxTokens".`);
    }),
);

export const approvalRule = is.options({
  approvers: is.wholeNumber(1, maxApprovers),
  permission: is.filledText,
  escalate: is.options({ after: is.duration, permission: is.filledText }, 'after'),
});

const sourceForms = '"any", or a list of sources such as ["get_order.iban", "inputs.iban"]';

export const sourcesSchema = z
  .object({})
  .catchall(z.literal('any').or(z.array(is.filledText).min(1).describe(sourceForms)).describe(sourceForms));
