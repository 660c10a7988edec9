// A model that waits for an approval would not see a new message. So it gets a turn, and its request stays open
// meanwhile. If it makes the same call again, that takes the request over, with its ID and its approvers so far.
import type { Reason } from '../errors.js';
import { canonicalJson } from '../json.js';
import type { Call, Work } from '../work.js';
import { applyVerdict } from './input-requests.js';
import type { TaskMachine } from './task-machine.js';

const stillWaits: Reason = {
  code: 'overtaken',
  message:
    'The call was not made, because the user has written since it was chosen. It still waits for approval. Call again, with the same arguments, if it is still wanted. Any other write, or an answer, withdraws it.',
};

function setReconsidering({ prompt }: Call, reconsidering: true | undefined): void {
  // The log's entry of the open request may not have left yet, and shares its objects.
  if (prompt?.wait.kind === 'approval') prompt.wait = { ...prompt.wait, reconsidering };
}

export function setAside(work: Work, call: Call): void {
  setReconsidering(call, true);
  work.setAside = [...(work.setAside ?? []), { ...call }];
  Object.assign(call, { prompt: undefined, outcome: { kind: 'failed', reason: stillWaits, wrong: false } });
}

/** The turn's calls, with those that were set aside in their place. A turn that only reads leaves the others open. */
export function takeUpAgain(task: TaskMachine, work: Work, calls: Call[] | undefined): Call[] {
  const left = work.setAside ?? [];
  const taken = (calls ?? []).map((call) => {
    const isSame = ({ tool, fallbackFor = tool, args }: Call): boolean =>
      fallbackFor === call.tool && canonicalJson(args) === canonicalJson(call.args);
    const [same] = left.some(isSame) ? left.splice(left.findIndex(isSame), 1) : [];
    if (same) setReconsidering(same, undefined);
    return same ? { ...same, messagesSeen: call.messagesSeen } : call;
  });
  if (calls && !taken.some(({ tool, prompt }) => prompt || task.policy(tool).write)) return taken;
  const withdrawal = { kind: 'approval', approved: false, by: 'Ynuo', withdrawn: true } as const;
  for (const { prompt } of left)
    if (prompt && !prompt.verdict)
      applyVerdict(task, prompt.wait.id, {
        ...withdrawal,
        reason: 'The user has written since, and it is no longer wanted.',
      });
  work.setAside = undefined;
  return taken;
}
