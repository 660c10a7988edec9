import type { ToolStep } from '../../core/plans/plan.js';
import { applyStepOutcome } from '../core/decisions/calls.js';
import type { Call, Work } from '../core/work.js';
import { runCall } from './calls.js';
import type { Task } from './task.js';

export function startTool(task: Task, work: Work): void {
  const { tool } = task.schedule.record(work.stepId).step as ToolStep;
  work.stage = { at: 'call', call: { tool, position: '', decision: 'plan' } };
}

export async function makeCall(task: Task, work: Work, call: Call): Promise<void> {
  applyStepOutcome(task, work, call, await runCall(task, work, call));
}
