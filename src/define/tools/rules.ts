// The rules that a company puts on its tools and agents, as users write them, and the checks of their form.
import { isDuration, toMilliseconds } from '../../core/durations.js';
import * as is from '../../core/fields.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { Duration } from '../../core/plan.js';
import type { Principal } from '../../core/task.js';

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

const maximum = is.rule('a number of at least 0', (value) => Number.isFinite(value) && Number(value) >= 0);
const period = is.rule(`${is.duration.expected}, above 0`, (value) => isDuration(value) && toMilliseconds(value) > 0);
const capFields = { name: is.required(is.filledText), by: is.callable, per: period };
const toolCapFields = { ...capFields, amount: is.callable, max: is.required(maximum) };
const agentCapFields = { ...capFields, maxCost: maximum, maxTokens: maximum };

export const capList = is.listOf(is.object, 'a list of caps');

const approvalFields = {
  approvers: is.rule(
    `a whole number from 1 to ${maxApprovers}`,
    (value) => is.wholeNumber(1).test(value) && Number(value) <= maxApprovers,
  ),
  permission: is.filledText,
  escalate: is.object,
};
const escalationFields = { after: is.required(is.duration), permission: is.filledText };

const sourceList = is.rule(
  '"any", or a list of sources such as ["get_order.iban", "inputs.iban"]',
  (value) => value === 'any' || (Array.isArray(value) && value.length > 0 && value.every(is.filledText.test)),
);

/** Each problem is the rest of a sentence about whatever has the rule. */
export function approvalProblems(rule: Record<string, unknown>, prefix = ''): string[] {
  const { escalate } = rule;
  return [
    ...is.fieldProblems(rule, approvalFields, prefix),
    ...(isObject(escalate) ? is.fieldProblems(escalate, escalationFields, `${prefix}escalate.`) : []),
  ];
}

function capProblems(caps: unknown, fields: is.Fields): string[] {
  const listed = capList.test(caps) ? (caps as Record<string, unknown>[]) : [];
  return listed.flatMap((cap, index) => [
    ...is.fieldProblems(cap, fields, `caps[${index}].`),
    ...(listed.findIndex(({ name }) => name === cap.name) < index
      ? [`has two caps named ${is.describeValue(cap.name)}. Rename one.`]
      : []),
  ]);
}

export function toolRuleProblems({ once, effect, caps, sources, approval }: Record<string, unknown>): string[] {
  const named = Object.keys(isObject(sources) ? sources : {});
  const sourceFields = Object.fromEntries(named.map((name) => [name, is.required(sourceList)]));
  return [
    ...(once && effect === 'read' ? ['is a read, and only a write can have "once". Remove one of the two.'] : []),
    ...capProblems(caps, toolCapFields),
    ...(isObject(sources) ? is.fieldProblems(sources, sourceFields, 'sources.') : []),
    ...(isObject(approval) ? approvalProblems(approval, 'approval.') : []),
  ];
}

export function agentCapProblems(caps: unknown): string[] {
  const listed = capList.test(caps) ? (caps as AgentCap[]) : [];
  const unclear = listed.filter(({ maxCost, maxTokens }) => (maxCost === undefined) === (maxTokens === undefined));
  return [
    ...capProblems(caps, agentCapFields),
    ...unclear.map(({ name }) => `must give its cap ${is.describeValue(name)} either "maxCost" or "maxTokens".`),
  ];
}
