// Whether people must approve a call, why, and who.
import { countedFor } from '../../../core/approvers.js';
import type { CallRequest, Quorum } from '../../../core/contracts/calls.js';
import type { Value } from '../../../core/contracts/common.js';
import { toMilliseconds } from '../../../core/durations.js';
import { messageOf, YnuoError } from '../../../core/errors.js';
import { isObject, type Json, textsIn } from '../../../core/json.js';
import { type ApprovalRule, approvalRule } from '../../../define/tools/rules.js';
import type { Tool } from '../../../define/tools/tool.js';
import { callToolOption } from '../../../define/tools/tool-policy.js';
import { problemsOf } from '../../../platform/options.js';
import type { TaskRecord } from '../../../platform/store/tasks/tasks.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { withPrimaries } from '../arguments/call-identity.js';
import { describeStrangers } from '../arguments/origins.js';
import { parseArguments } from '../arguments/pinned-arguments.js';
import type { PreparedCall } from '../arguments/prepare-call.js';
import { unmaskArguments, whyRestoringNeedsApproval } from '../arguments/unmasking.js';
import { callContext } from '../delivery.js';
import { type Ask, type Passage, toolsBehind } from './passage.js';

export async function approval(passage: Passage): Promise<Ask | undefined> {
  const { task, request, call, demands, askBecause } = passage;
  if (request.isRecheck) return undefined;
  const { tool, approved, changed, intent } = call;
  const isApproved = approved && !changed && !askBecause;
  let failure: string | undefined;
  try {
    for (const owner of toolsBehind(task, request, tool)) {
      const demand = await demandOf(task, owner, call);
      if (demand) demands.push({ quorum: demand === true ? undefined : demand });
    }
  } catch (error) {
    // The rule may have been about to name its approvers, so no one person's word can stand in for it.
    if (isApproved) throw new YnuoError('rule_failed', `${tool.name} was not called. ${messageOf(error)}`);
    failure = `its approval rule failed, and is tried again once you approve: ${messageOf(error).replace(/\.$/, '')}`;
  }
  const approvals = isApproved ? (intent.approvals ?? []) : [];
  const unmet = demands.find(({ quorum }) => quorum && countedFor(quorum, approvals).length < quorum.count);
  const asking = {
    kind: 'ask',
    quorum: unmet?.quorum,
    approvals: approvals.length > 0 ? approvals : undefined,
  } as const;
  const needs = (because?: string): string => `${tool.name} needs approval${because ? `, because ${because}` : ''}.`;
  if (isApproved) return unmet && { ...asking, message: needs(unmet.because) };

  const because =
    demands.find((demand) => demand.because)?.because ??
    (await whyUntrusted(passage)) ??
    (await whyRefused(task, request, call)) ??
    failure;
  const message =
    askBecause ??
    whyAgain(task, request, call) ??
    (because || demands.length > 0
      ? needs(because)
      : await whyRestoringNeedsApproval(task, request, unsourced(passage)));
  return message === undefined ? undefined : { ...asking, message };
}

async function demandOf(task: TaskContext, tool: Tool, call: PreparedCall): Promise<Quorum | true | undefined> {
  const { approval: rule } = tool;
  if (typeof rule !== 'function') return quorumOf(task, rule);
  const args =
    tool === call.tool ? call.parsed : await parseArguments(tool, await unmaskArguments(task, tool, call.stated));
  const context = callContext(task, call.intent);
  return callToolOption(tool, 'approval', async () => quorumOf(task, await rule.call(tool, args, context)));
}

/** What `approval`, or a policy's `ask`, demands. With true, any one person will do, also the task's principal. */
export function quorumOf({ record }: TaskContext, rule: unknown): Quorum | true | undefined {
  if (!isObject(rule)) return rule ? true : undefined;
  const [problem] = problemsOf(approvalRule, rule);
  if (problem) throw new Error(`What it returned ${problem}`);
  const { approvers: count = 1, permission, escalate } = rule as ApprovalRule;
  const escalation = escalate && { ...escalate, after: toMilliseconds(escalate.after) };
  return { count, permission, except: record.principal?.id, escalate: escalation };
}

function whyAgain(
  task: TaskContext,
  request: CallRequest,
  { tool, intent, changed }: PreparedCall,
): string | undefined {
  if (changed && request.approved === intent.requestId)
    return `${tool.name} needs approval again, because its arguments now parse to other values than were approved.`;
  if (request.edits?.at(-1)?.tool === tool.name)
    return `${tool.name} needs approval again, because its schema turns the changed arguments into these values.`;
  if (intent.effect === 'write' && request.position.startsWith('repair') && task.approvesPlans)
    return `${tool.name} needs approval, because a model has changed this call since the plan was approved.`;
  return undefined;
}

/** The call without the arguments that came from their sources, which may be masked values such as an account. */
function unsourced({ call, sourced }: Passage): PreparedCall {
  const without = (value: Json, prefix: string): Json => {
    if (!isObject(value)) return value;
    const others = Object.entries(value).filter(([name]) => !sourced?.found.includes(prefix + name));
    return Object.fromEntries(others.map(([name, inner]) => [name, without(inner, `${prefix}${name}.`)]));
  };
  return sourced ? { ...call, stated: without(call.stated, '') } : call;
}

async function whyUntrusted({ task, call, sourced }: Passage): Promise<string | undefined> {
  if (sourced?.isWhole && call.intent.effect === 'write') return undefined;
  const strangers =
    task.agent.definition.approveAfterUntrusted === false ? undefined : describeStrangers(call.intent.origins);
  if (!strangers || call.intent.effect === 'write') return strangers;
  const isMadeUp = await hasMadeUpAddress(task, call);
  return isMadeUp ? `its address stood neither in the request nor in a result, and ${strangers}` : undefined;
}

/** A refusal is final: for the call itself, and for whatever a model tries with its tool or that tool's fallback. */
async function whyRefused(
  task: TaskContext,
  request: CallRequest,
  { tool, intent }: PreparedCall,
): Promise<string | undefined> {
  const root = await task.rootRecord();
  // A caller's plan that has not been changed leads to no call twice.
  if (!request.byModel && !request.revised && !root.rerunOf && root === task.record) return undefined;
  const { events } = task.store;
  const tools = withPrimaries(task, tool.name);
  // An approval of this task's own plan is the new approval that a rejected plan calls for.
  const isPlanApproved = task.approvesPlans && !request.args;
  const ofPlans =
    (request.byModel || root !== task.record) && !isPlanApproved ? tools.map((name) => `plan:${name}`) : [];
  const names = [...(request.byModel ? tools : []), ...ofPlans, intent.fingerprint];
  if (await hasRefusal(task, root, names)) return 'an earlier request to call it was rejected or has expired';
  const wasChanged =
    request.byModel && (request.args || request.revised) && (await events.hasMark(root.root, `edit:${tool.name}`));
  return wasChanged ? 'a person has changed an earlier call of it' : undefined;
}

/** A replay has its own refusals, and takes those of related tasks from the record, as far as they had come by then. */
async function hasRefusal(task: TaskContext, root: TaskRecord, names: string[]): Promise<boolean> {
  const { store, past } = task;
  if (past === store) return store.events.hasRefusal(root, names);
  const own = { ...root, session: undefined, rerunOf: undefined };
  return (
    (await store.events.hasRefusal(own, names)) || past.events.hasRefusal(root, names, { ofOthersUntil: task.now() })
  );
}

// An address can carry data away, so one that a stranger may have shaped opens unasked only if nobody made it up.

const addressCharacter = /[\p{L}\p{N}_~%=&?/@+-]/u;

/** The scheme, the fragment and a last slash say nothing to the site. */
function essenceOf(address: string): string {
  return address
    .trim()
    .replace(/^https?:\/\/|#.*$/gi, '')
    .replace(/\/$/, '');
}

function standsIn(value: unknown, address: string): boolean {
  return textsIn(value).some((text) => {
    for (let at = text.indexOf(address); at >= 0; at = text.indexOf(address, at + 1)) {
      const before = text.slice(Math.max(at - 3, 0), at);
      const [next = ' '] = text.slice(at + address.length, at + address.length + 3).replace(/^\/?[.?]?/, '');
      if ((before === '://' || !/[\w./-]$/.test(before)) && !addressCharacter.test(next)) return true;
    }
    return false;
  });
}

/** Whether the call has such an address, which stood whole neither in the request nor in a result. */
async function hasMadeUpAddress(task: TaskContext, { tool, stated, intent }: PreparedCall): Promise<boolean> {
  const given = tool.address && isObject(stated) ? stated[tool.address] : undefined;
  const isShaped = intent.origins?.some(({ argument, untrusted }) => untrusted && argument === tool.address);
  if (typeof given !== 'string' || !isShaped) return false;
  const { store, redactor } = task;
  const address = essenceOf(await redactor.mask(given));
  // A sub-agent's goal is a model's words.
  const { goal, inputs, root, history } = await task.rootRecord();
  const said = (await store.messages.ofTask(root)).filter(({ role }) => role === 'user').map(({ text }) => text);
  const asked = history?.flatMap((turn) => turn.split('\n').filter((line) => line.startsWith('Asked: ')));
  if (!address || standsIn(await redactor.mask([goal, inputs, said, asked ?? []]), address)) return false;
  const has = async (value?: Value): Promise<boolean> =>
    value !== undefined && standsIn(await task.load(value), address);
  for (const call of (await store.ledger.list(root, '', ['read', 'write'], ['done'])).reverse()) {
    // A tool may only have repeated what a model gave it. An address that has been opened holds no more news.
    if (await has(call.args)) {
      if (call.tool === tool.name) return false;
    } else if (await has(call.output)) return false;
  }
  return true;
}
