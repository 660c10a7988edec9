import { CancellationScope } from '@temporalio/workflow';
import type { CallOutcome } from '../core/contracts/calls.js';
import { applyCallReply, applyCallVerdict, requestFor } from '../core/decisions/calls.js';
import type { CallInputRequest } from '../core/work.js';
import { type Call, type Work, workName } from '../core/work.js';
import { reasonOf } from './activities.js';
import { awaitVerdict } from './human-input.js';
import { withSlot } from './slots.js';
import type { Task } from './task.js';

/** Runs one call to its outcome, which may take an approval, a resource's slot, a person's resolution or a fallback. */
export async function runCall(task: Task, work: Work, call: Call): Promise<CallOutcome> {
  while (!call.outcome) {
    if (call.prompt) await awaitCallVerdict(task, call, call.prompt);
    else await attempt(task, work, call);
  }
  return call.outcome;
}

async function attempt(task: Task, work: Work, call: Call): Promise<void> {
  const { write = false, resource } = task.policy(call.tool);
  const mayCall = (): boolean =>
    task.mayRun(work) && !(write && task.state.reviewing) && task.toolCallsRunning < task.limits.maxParallelTools;
  const send = async (scope: CancellationScope, slotUntil?: number): Promise<void> => {
    while (!mayCall()) await task.waitFor(mayCall);
    task.toolCallsRunning += 1;
    task.state.mayHaveWritten ||= write;
    const summary = `${workName(work)}: ${call.tool}`;
    try {
      const request = { ...requestFor(task, work, call), slotUntil };
      applyCallReply(task, work, call, await task.runWhenActive('callTool', request, { write, scope, summary }));
    } catch (error) {
      // A pre-empted read gets no outcome, so it is sent again. If a write's activity fails, its outcome is unknown.
      const { code, message } = reasonOf(error);
      const reason = { code: write ? 'unknown_outcome' : code, message };
      if (!scope.consideredCancelled) call.outcome = { kind: 'failed', reason, wrong: false };
    } finally {
      task.toolCallsRunning -= 1;
    }
  };
  if (!resource) return send(new CancellationScope());
  const priority = task.state.request.priority ?? task.schedule.record(work.stepId).step.priority;
  return withSlot(task, call, { resource, priority, preemptible: !write }, send);
}

async function awaitCallVerdict(task: Task, call: Call, prompt: CallInputRequest): Promise<void> {
  applyCallVerdict(task, call, prompt, await awaitVerdict(prompt));
}
