// Every call passes these rules, in this order. The manual's table of rules says the same in words.
import type { Blocked, CallRequest } from '../../../core/contracts/calls.js';
import { YnuoError } from '../../../core/errors.js';
import type { Tool } from '../../../define/tools/tool.js';
import { missingPermissions } from '../../../define/tools/tool-policy.js';
import { findHalt } from '../../../platform/store/effects/halts.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { type IdentifiedCall, prepareCall } from '../arguments/prepare-call.js';
import { approval } from './approval.js';
import { haltTargetOf, type Passage, type Stop, subjectsOf, toolsBehind } from './passage.js';
import { policy } from './policy.js';
import { inheritedWrite, isUnsent, repeats } from './repeats.js';
import { caps, findObstacle, once } from './reservations.js';
import { sources } from './sources.js';

/** A rule throws its refusal, returns why the call stops here, or lets it go on. */
type Rule = (passage: Passage) => Promise<Stop | undefined>;

/** Permissions come before these, and before the arguments are even parsed. */
const rules: Rule[] = [
  halt, //     It waits for the lift.
  sources, //  wrong_source
  policy, //   denied, or it needs approval.
  repeats, //  repeated_write, or it needs approval.
  once, //     It gets the first write's result, waits while that is in doubt, or already_done.
  caps, //     cap_exceeded
  approval, // It waits for people, and then rejected.
];

export interface GateOptions {
  /** Someone is asked whatever the rules say. */
  askBecause?: string;
  /** The claim has found no room, so keys and caps are looked at beforehand. */
  isContested?: boolean;
}

/**
 * Halts, keys and caps are checked again in the claim's transaction, so no approval overrides them. That check is enough
 * for a call that needs nobody. A refusal comes back as `stop` too, beside the call that it is about.
 */
export async function passGate(
  task: TaskContext,
  request: CallRequest,
  identified: IdentifiedCall,
  { askBecause, isContested }: GateOptions,
): Promise<{ passage: Passage; stop?: Stop | YnuoError }> {
  for (const tool of toolsBehind(task, request, identified.tool)) permissions(task, tool, request);
  const call = await prepareCall(task, identified, request);
  const passage: Passage = { task, request, call, askBecause, subjects: [], limits: [], demands: [] };
  if (call.entry?.state === 'done' && call.entry.effect === 'write') return { passage };
  try {
    const inherited = await inheritedWrite(task, call);
    if (inherited) return { passage, stop: { kind: 'made', entry: inherited } };
    passage.subjects = await subjectsOf(task, request, call);
    let stop: Stop | undefined;
    for (const rule of rules) stop ??= await rule(passage);
    if (stop ? stop.kind === 'ask' : isContested) stop = (await findObstacle(passage)) ?? stop;
    return { passage, stop };
  } catch (error) {
    if (error instanceof YnuoError) return { passage, stop: error };
    throw error;
  }
}

/** The plan check refuses such calls too, but a model's call in a ReAct turn or a repair never passes that check. */
function permissions(task: TaskContext, tool: Tool, { fallbackFor }: CallRequest): void {
  const { principal, order } = task.record;
  const missing = missingPermissions(tool, principal).join(' and ');
  if (missing) {
    const who = principal ? `The principal "${principal.id}" lacks it.` : 'The task has no principal.';
    throw new YnuoError('permission_denied', `${tool.name} needs the permission ${missing}. ${who}`);
  }
  if (order?.tools && !order.tools.includes(fallbackFor ?? tool.name)) {
    throw new YnuoError('permission_denied', `This sub-agent was not given the tool ${tool.name}.`);
  }
}

/** An attempt that is in doubt is still looked up, and only its next claim waits. */
async function halt({ task, call }: Passage): Promise<Blocked | undefined> {
  if (call.intent.effect !== 'write' || !isUnsent(call.entry)) return undefined;
  const found = await findHalt(task.store.db, await haltTargetOf(task, call.tool));
  if (found && call.intent.planned) call.intent.planned.halt = found.reason.message;
  return found && !task.isDryRun ? { kind: 'blocked', ...found } : undefined;
}
