import type { Call, Work } from '../core/work.js';
import { runCall } from './calls.js';
import { accept, recover } from './recovery.js';
import type { Task } from './task.js';

export async function makeCall(task: Task, work: Work, call: Call): Promise<void> {
  const outcome = await runCall(task, work, call);
  const made = { tool: call.fallbackFor ?? call.tool, args: call.args };
  if (call.untrusted) work.untrusted = true;
  if (outcome.kind === 'ok') accept(task, work, outcome.value, made);
  else if (outcome.reason.code === 'skipped') work.stage = { at: 'skipped', reason: outcome.reason };
  else recover(task, work, { reason: outcome.reason, call: made, wrong: outcome.wrong, applied: outcome.applied });
}
