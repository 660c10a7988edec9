// What can be done to a running task. `send` makes each request through `run.send`, which records how it went.
import { setTimeout as sleep } from 'node:timers/promises';
import { nextApprover, requester } from './rules.mjs';
import { allSteps, callsOf, commandsOf, planOf, stepOfKey } from './steps.mjs';
import { agentName, resourceName } from './tools.mjs';

/** The server suggests continue-as-new past this size. */
export const historyBytes = 1_000_000;

const internalSignals = ['ynuo.verdict', 'ynuo.report', 'ynuo.slot', 'ynuo.stop', 'ynuo.events'];
const verdictSignals = ['approve', 'reject', 'answer', 'resolve', 'event'];
// An object, a text or nothing would be a good command to these.
const plainSignals = ['pause', 'resume', 'abort', 'replan'];
const nonObjects = [[7], [[1]], [true]];
const misshapen = [[], [null], [{}], ['text'], [{ id: 7, verdict: null, waitingFor: 3 }], ...nonObjects];

/** The key of the call, or the step of the question, that a request is about. */
export const keyOf = (wait) => wait.args?.key ?? wait.stepId ?? wait.kind;

const verdicts = {
  approval(run, wait, { refuse, edit }) {
    const name = refuse ? 'reject' : 'approve';
    const args = edit && !refuse && wait.args?.amount === '25' ? { ...wait.args, amount: '7' } : undefined;
    const options = { ...(wait.approvers && nextApprover(run, wait)), ...(args && { args }) };
    return run.send({ name, wait, ...options }, () => run.task[name](wait.id, options));
  },
  plan: (run, wait, how) => verdicts.approval(run, wait, how),
  question(run, wait) {
    const value = run.step(stepOfKey(keyOf(wait)))?.large ? 'y '.repeat(45_000) : 'yes';
    return run.send({ name: 'answer', wait }, () => run.task.answer(wait.id, value));
  },
  unknown_outcome(run, wait, { refuse }) {
    const resolution = refuse ? { outcome: 'skip' } : run.service.settle(wait.requestId);
    return run.send({ name: 'resolve', wait, outcome: resolution.outcome }, () =>
      run.task.resolve(wait.id, resolution),
    );
  },
};

/**
 * Gives a request the verdict that lets the task go on, and tells the truth. With `refuse` it rejects or skips,
 * and with `edit` it approves another amount.
 */
export const settle = (run, wait, how = {}) => verdicts[wait.kind](run, wait, how);

/** `role` is the command's place in a burst. See `drawBurst`. */
export const commands = {
  pause: { send: (run) => run.send({ name: 'pause' }, () => run.task.pause()) },
  resume: { role: 'middle', weight: 1, send: (run) => run.send({ name: 'resume' }, () => run.task.resume()) },
  settle: { send: (run, command, wait) => wait && settle(run, wait, command) },
  query: { role: 'middle', weight: 2, send: (run) => run.query() },
  linger: { role: 'middle', weight: 1, send: () => sleep(500) },
  replan: {
    role: 'middle',
    weight: 6,
    draw: ({ random, step, react }) =>
      random.chance(0.15)
        ? { byModel: true }
        : {
            restate: !react && random.chance(0.75),
            add: random.times(0, 2, () => step({ added: true })),
            check: random.chance(0.2) || undefined,
          },
    send(run, { byModel, restate, add = [], check }) {
      const steps = [...(restate ? run.scenario.steps : []), ...add];
      const plan = byModel ? undefined : planOf(steps, run.scenario);
      const reason = `Replan ${run.record.commands.length}.`;
      const keeps = byModel ? undefined : steps.map(({ id }) => id);
      return run.send({ name: 'replan', reason, keeps }, () => run.task.replan(reason, { plan, check }));
    },
  },
  message: {
    role: 'middle',
    weight: 3,
    send(run) {
      const words = `Message ${run.record.commands.length}.`;
      return run.send({ name: 'message', words }, () => run.task.send(words));
    },
  },
  // The server suggests continue-as-new once the history is large, so one large signal brings it on.
  continueAsNew: {
    role: 'middle',
    weight: 5,
    send: (run) => run.send({ name: 'continueAsNew' }, () => run.workflow.signal('padding', ' '.repeat(historyBytes))),
  },
  malformed: {
    role: 'middle',
    weight: 2,
    draw({ random }) {
      const signal = random.pick(random.pick([internalSignals, internalSignals, verdictSignals, plainSignals]));
      return { signal, args: random.pick(plainSignals.includes(signal) ? nonObjects : misshapen) };
    },
    send: (run, { signal, args }) => run.send({ name: 'malformed' }, () => run.workflow.signal(signal, ...args)),
  },
  oversized: {
    role: 'middle',
    weight: 0.3,
    send(run, _command, wait) {
      const text = 'z '.repeat(1_500_000);
      const send = () => (wait?.kind === 'question' ? run.task.answer(wait.id, text) : run.task.replan(text));
      return run.send({ name: 'oversized' }, send);
    },
  },
  // The calls that wait for it may take a minute to notice.
  terminateResource: {
    role: 'middle',
    weight: 0.7,
    send: (run) =>
      run.send({ name: 'terminateResource', slow: true }, () =>
        run.temporal.workflow.getHandle(`ynuo-resource:${resourceName(run.id)}`).terminate(),
      ),
  },
  // It would hold the other scenarios of a batch too, so only the simulator draws it.
  halt: {
    async send(run, { by, length }) {
      const { client } = run.batch;
      const tool = allSteps(run.scenario).flatMap(callsOf).at(-1)?.tool;
      const scope =
        { agent: { agent: agentName(run.scenario) }, tool: { tool }, principal: { principal: requester } }[by] ?? {};
      const number = run.record.commands.length;
      await run.send({ name: 'halt', scope, number }, () => client.halt({ ...scope, reason: `Halt ${number}.` }));
      const lift = async () => {
        for (const { id, reason } of await client.halts()) if (reason === `Halt ${number}.`) await client.lift(id);
      };
      void sleep(length).then(async () => {
        const isLifted = () => run.record.commands.some(({ lifts, acknowledged }) => lifts === number && acknowledged);
        for (; !isLifted() && !run.batch.isOver; await sleep(1_000))
          await run.send({ name: 'lift', lifts: number }, lift);
      });
    },
  },
  abort: {
    role: 'ending',
    weight: 4,
    draw: ({ random }) => ({ keep: random.chance(0.25) || undefined }),
    send(run, { keep }) {
      const reason = `Abort ${run.record.commands.length}.`;
      return run.send({ name: 'abort', ends: true, keep, reason }, () => run.task.abort({ rollback: !keep, reason }));
    },
  },
  cancel: {
    role: 'ending',
    weight: 1,
    send: (run) => run.send({ name: 'cancel', ends: true }, () => run.workflow.cancel()),
  },
  kill: { role: 'fleet', weight: 1, send: (run) => run.awaitDisturbance() },
  deploy: { role: 'fleet', weight: 1.4, send: (run) => run.awaitDisturbance() },
};

/** `kill`, `deploy` or nothing. */
export const disturbanceOf = (scenario) =>
  commandsOf(scenario).find(({ name }) => commands[name].role === 'fleet')?.name;
