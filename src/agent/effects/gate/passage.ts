// What the rules of the gate share about one call.
import type { Blocked, CallRequest, Quorum } from '../../../core/contracts/calls.js';
import { hasCode } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Approval } from '../../../core/task.js';
import type { Tool } from '../../../define/tools/tool.js';
import { dropOptionalNulls } from '../../../platform/schemas/schema.js';
import type { HaltTarget } from '../../../platform/store/effects/halts.js';
import type { LedgerEntry } from '../../../platform/store/effects/ledger.js';
import type { Limit } from '../../../platform/store/effects/reservations.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { withPrimaries } from '../arguments/call-identity.js';
import { parseArguments } from '../arguments/pinned-arguments.js';
import type { PreparedCall } from '../arguments/prepare-call.js';

export interface Passage {
  task: TaskContext;
  request: CallRequest;
  call: PreparedCall;
  askBecause?: string;
  subjects: Subject[];
  /** The keys and amounts that the claim is to reserve. */
  limits: Limit[];
  /** What rules have asked of approvers so far. `because` follows that word in the request. */
  demands: { because?: string; quorum?: Quorum }[];
  /** Where a policy has seen the call. */
  policy?: 'passed' | 'asked';
  /** The equal writes that are known, which the claim checks to be all. Absent where the call may have equals. */
  twins?: string[];
  /** The arguments that `sources` has found, and whether it allows for all that the call has. */
  sourced?: { found: string[]; isWhole: boolean };
}

export interface Ask {
  kind: 'ask';
  message: string;
  quorum?: Quorum;
  /** Those that the call has already. */
  approvals?: Approval[];
}

/** The write is in force already: in this task, or with `scope` in another that holds this key. */
export interface Made {
  kind: 'made';
  entry: LedgerEntry;
  scope?: string;
}

export type Stop = Blocked | Ask | Made;

/** A tool whose `once`, `caps` and `sources` apply, with the call's real values as stated and as that tool parses them. */
export interface Subject {
  tool: Tool;
  stated: Json;
  args: unknown;
}

export function hasRules({ once, caps, sources }: Tool): boolean {
  return Boolean(once || caps || sources);
}

/**
 * A fallback does the job of the tool that it stands in for, so it is under that one's rules too. Called by its own name,
 * it is wherever the arguments would fit that tool.
 */
export async function subjectsOf(task: TaskContext, request: CallRequest, call: PreparedCall): Promise<Subject[]> {
  const { redactor, agent } = task;
  const subjects: Subject[] = [];
  for (const name of withPrimaries(task, call.tool.name)) {
    const tool = name === call.tool.name ? call.tool : agent.tools.get(name);
    if (!tool || !hasRules(tool)) continue;
    // A placeholder stands for another value in each task, so no key may be made of one.
    const stated = dropOptionalNulls(tool.input, await redactor.restore(call.stated));
    try {
      const args = tool === call.tool ? await redactor.restore(call.parsed) : await parseArguments(tool, stated);
      subjects.push({ tool, stated, args });
    } catch (error) {
      const isStandingIn = request.fallbackFor === name && tool.effect !== 'read';
      if (isStandingIn || !hasCode(error, 'invalid_arguments')) throw error;
    }
  }
  return subjects;
}

/**
 * The called tool, and those whose permissions, policy and approval hold too. A fallback that the agent doesn't list is
 * there only to stand in, so a caller's plan that names it must pass what its tools would have had to.
 */
export function toolsBehind(task: TaskContext, { fallbackFor }: CallRequest, tool: Tool): Tool[] {
  const { tools, offered } = task.agent;
  if (fallbackFor !== undefined || tool.effect === 'read' || offered.includes(tool)) return [tool];
  return [tool, ...withPrimaries(task, tool.name).flatMap((name) => (name !== tool.name && tools.get(name)) || [])];
}

export async function haltTargetOf(task: TaskContext, tool: Tool): Promise<HaltTarget> {
  const { record } = task;
  const agents = [record, ...(record.path ? await task.controllers() : [])].map(({ agent }) => agent);
  return { agents, tools: withPrimaries(task, tool.name), principal: record.principal?.id };
}
