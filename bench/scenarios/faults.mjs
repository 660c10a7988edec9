// How a call can misbehave. `act` plays the other side, and returns the reply that the tool then acts on.
import { setTimeout as sleep } from 'node:timers/promises';

const until = (time) => sleep(Math.max(time - Date.now(), 0));
const lost = { error: 'The connection was lost.' };

async function startJob({ apply, run }, schedule, timeout = 20_000) {
  const reply = apply();
  if (!reply.output) return reply;
  const event = `job-${reply.output.receipt}`;
  await schedule(() => run.emit(event, reply.output));
  return { event, timeout };
}

/**
 * `timeout` is the only timeout that the fault suits. `doubt` means that it leaves a write's outcome unknown, and
 * `undo` that undos have it too. `before` is what the tool does ahead of its request.
 */
export const faults = {
  refuse: { weight: 3, undo: true, act: () => ({ refusal: 'It is not allowed.', retryable: false }) },
  busy: { weight: 2, undo: true, act: () => ({ refusal: 'Try again.', retryable: true }) },
  throwBefore: { weight: 3, undo: true, doubt: true, act: () => lost },
  throwAfter: {
    weight: 5,
    undo: true,
    doubt: true,
    act({ apply }) {
      apply();
      return lost;
    },
  },
  slow: { weight: 2, undo: true, act: ({ apply }) => sleep(600).then(apply) },
  large: { weight: 2, act: ({ apply }) => apply({ padding: 'x '.repeat(45_000) }) },
  hang: { weight: 1, timeout: 'short', doubt: true, act: ({ deadline }) => until(deadline + 100).then(() => lost) },
  answerLate: {
    weight: 2,
    timeout: 'short',
    doubt: true,
    async act({ apply, deadline }) {
      const reply = apply();
      await until(deadline + 100);
      return reply;
    },
  },
  landLate: {
    weight: 9,
    timeout: 'short',
    doubt: true,
    before: { ignoreSignal: true },
    async act({ apply, deadline, run }) {
      await until(deadline + 100);
      await run.next('undo', 5_000);
      return apply();
    },
  },
  // The connection breaks, and a tool that says so has its effect long after its deadline all the same.
  landLater: {
    weight: 4,
    doubt: true,
    act({ applyLater }) {
      applyLater();
      return lost;
    },
  },
  decline: { weight: 1, act: ({ apply }) => apply({ status: 'declined' }) },
  runLong: {
    weight: 14,
    timeout: 'long',
    act: ({ apply, deadline, run }) => run.standstill(deadline - 1_000).then(() => apply()),
  },
  // The tool returns `waitFor`, and the event that reports the result comes early, late or never.
  jobEarly: { weight: 2, act: (call) => startJob(call, (report) => report()) },
  jobLate: { weight: 4, act: (call) => startJob(call, (report) => void sleep(700).then(report)) },
  jobLost: { weight: 2, doubt: true, act: (call) => startJob(call, () => {}, 500) },
  block: { weight: 1, before: { block: 200 }, act: ({ apply }) => apply() },
  // Long enough for another worker to take over what this one has not begun.
  freeze: { weight: 0.2, before: { block: 4_000, ignoreSignal: true }, act: ({ apply }) => apply() },
};
