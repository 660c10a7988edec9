// A user's message in mid-task. Every choice of a model knows how many messages it had seen, and the ledger refuses a
// write that was chosen with fewer than there are. What follows from that is decided here.
import type { IncomingMessage } from '../contracts/conversation.js';
import { type Reason, YnuoError } from '../errors.js';
import { canonicalJson } from '../json.js';
import { ceilings } from '../limits.js';
import type { State } from '../machine/state.js';
import { waitingFor } from '../machine/status.js';
import { type Call, callsOf, type Work } from '../machine/work.js';
import type { Wait } from '../task.js';
import { applyVerdict } from './input-requests.js';
import { requestReplan } from './replanning.js';
import type { TaskMachine } from './task-machine.js';

export const overtaken: Reason = {
  code: 'overtaken',
  message:
    'The call was not made, because the user has written since it was chosen. Call again only if it is still wanted.',
};

export function openQuestion(state: State): Extract<Wait, { kind: 'question' }> | undefined {
  return waitingFor(state).find((wait) => wait.kind === 'question');
}

/** Without a model, a message can only answer a question. Before a task has begun, nobody knows whether it has one. */
export function whyUnread(state: State): Reason | undefined {
  if (state.begun?.profile.hasModel !== false || openQuestion(state)) return undefined;
  const message = 'The agent has no model to read the message, and asks no question now. Use replan or abort.';
  return { code: 'no_model', message };
}

export function checkMessage({ state }: TaskMachine, text: string): void {
  if (state.lineage)
    throw new YnuoError('wrong_state', "A sub-agent takes no messages. Send it to its controller's task.");
  const unread = whyUnread(state);
  if (unread) throw new YnuoError('no_model', unread.message);
  if (JSON.stringify([state.inbox, text]).length > ceilings.queuedPlanChars)
    throw new YnuoError(
      'too_many_commands',
      'Earlier messages are still being stored. Send this one again in a moment.',
    );
}

/** Once a new message is in the store, it answers the oldest open question, if there is one. It approves nothing. */
export function takeMessage(task: TaskMachine, { text, untrusted }: IncomingMessage, number: number | undefined): void {
  const question = openQuestion(task.state);
  if (question) applyVerdict(task, question.id, { kind: 'question', value: text, by: 'The user', untrusted });
  if (number === undefined) return;
  task.state.storedMessages = number;
  noteMessages(task, number);
}

export function noteMessages(task: TaskMachine, count: number): void {
  const { state } = task;
  if (count <= (state.messages ?? 0)) return;
  state.messages = count;
  task.changed = true;
  for (const work of state.works.filter(({ react }) => react))
    for (const call of callsOf(work))
      if (call.prompt?.wait.kind === 'approval' && (call.messagesSeen ?? 0) < count) setAside(work, call);
}

export function hasUnseenMessages({ state }: TaskMachine, seen = state.plan?.messagesSeen ?? 0): boolean {
  return seen < (state.messages ?? 0);
}

/** The one step of `direct` and `react` sees messages in its turns. Any other plan has to be revised. */
export function replanForMessages(task: TaskMachine): void {
  const { plan, steps, replans } = task.state;
  if (!hasUnseenMessages(task) || (plan?.origin === 'mode' && steps.length > 0)) return;
  if (replans.some(({ cause }) => cause === 'message')) return;
  const otherwise = { code: 'plan_incomplete', message: "The plan was made before the user's latest message." };
  const reason = 'The user has written again. Keep only what they still want. If that is nothing, just answer them.';
  requestReplan(task, { cause: 'message', reason, otherwise });
}

/** The step of `direct` or `react` had answered when the message came, so it takes another turn. */
export function reopenForMessages(task: TaskMachine): boolean {
  const { state } = task;
  const { answered } = state;
  if (!answered || state.plan?.origin !== 'mode' || !hasUnseenMessages(task)) return false;
  Object.assign(state, { answered: undefined, draft: undefined });
  answered.stage = { at: 'turn' };
  task.schedule.record(answered.stepId).status = 'running';
  state.works.push(answered);
  task.enterPhase('executing', 'A message came before the answer.');
  return true;
}

// A model that waits for an approval would not see a new message. So it gets a turn, and its request stays open
// meanwhile. If it makes the same call again, that takes the request over, with its ID and its approvers so far.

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
