// What the recorded histories went through. `steer` leaves the task ended, or open where its name says so.
import { expect } from 'vitest';
import { defineAgent } from 'ynuo';
import { restocking } from '../report/scenario.js';
import { chain, eventually, modelByRole, nextWait, reaches } from '../support/harness.js';
import { refusing, spy, untilAborted, writeSpy } from '../support/tools.js';

const grounds = { reason: 'It serves the goal.', confidence: 0.9 };
const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const call = (tool, more = {}) => ({ id: tool, tool, ...more });
const question = { id: 'ask', wait: { question: 'Which account?' } };

const tools = () => [
  spy('echo'),
  spy('broken', { run: refusing('It is closed.'), fallback: 'echo' }),
  spy('closed', { run: refusing('It is closed.') }),
  spy('slow', { timeout: '1m', run: (_, { signal }) => untilAborted(signal) }),
  spy('queued', { resource: { name: 'printer', limit: 1 } }),
  spy('cached', { local: true }),
  writeSpy('transfer', { run: (_, { waitFor }) => waitFor('settled', { timeout: '3 days' }) }),
  writeSpy('book', { compensate: () => {} }),
  writeSpy('reserve', { compensate: (_, __, { signal }) => untilAborted(signal), timeout: '5s' }),
  writeSpy('refund', { approval: true }),
  writeSpy('stamp', { local: true }),
  writeSpy('wire', {
    once: () => 'invoice 7',
    caps: [{ name: 'daily', max: 5, per: '24h' }],
    approval: () => ({ approvers: 2, permission: 'finance', escalate: { after: '1d', permission: 'cfo' } }),
  }),
  writeSpy('pay', { delivery: 'at-most-once', run: () => Promise.reject(new Error('The connection was reset.')) }),
];

function agentWith(replies = undefined, options = {}) {
  return async () =>
    defineAgent({ name: 'a', tools: tools(), model: replies && (await modelByRole(replies)).config, ...options });
}

const clerk = () =>
  defineAgent({ name: 'clerk', tools: tools(), templates: { job: chain(call('book'), call('refund')) } });
const withClerk = () => defineAgent({ name: 'a', tools: tools(), team: [clerk()] });
const order = { id: 'order', agent: 'clerk', instruction: 'Refund it.', template: 'job' };

const ends = (status) => async (task) => expect((await task.result()).status).toBe(status);
const waits = (count) => (task) =>
  eventually(async () => {
    const { waitingFor } = await task.status();
    return waitingFor.length === count && Object.fromEntries(waitingFor.map(({ kind, id }) => [kind, id]));
  });
const runs = (task, stepId) =>
  eventually(async () => (await task.status()).steps.some(({ id, status }) => id === stepId && status === 'running'));

const reacting = { text: [{ toolCalls: [{ name: 'echo' }, { name: 'closed' }] }, { toolCalls: [{ name: 'refund' }] }] };
const everyWait = [call('refund'), call('pay'), question];

export const scenarios = {
  direct: { agent: agentWith({ text: 'Lisbon.' }), request: { goal: 'Capital?', mode: 'direct' }, steer: ends('done') },
  react: {
    agent: agentWith({ text: [...reacting.text, 'Refunded.'] }),
    request: { goal: 'Refund it.', mode: 'react' },
    steer: async (task) => {
      await task.approve((await nextWait(task)).id);
      await ends('done')(task);
    },
  },
  'react-open': { agent: agentWith(reacting), request: { goal: 'Refund it.', mode: 'react' }, steer: waits(1) },
  plan: {
    agent: agentWith(
      {
        plan: {
          code: ['for (const n of [0, 1, 2]) echo({n})', "$do('Say it.', {acceptance: 'It is polite.'})", 'book({})'],
        },
        review: { onCourse: true, ...grounds },
        judgement: { verdict: 'accepted', ...grounds },
        text: 'Settled, thank you.',
      },
      { limits: { reflectEvery: 2 }, memory: true },
    ),
    request: { goal: 'Settle the order.', mode: 'plan', session: 's' },
    steer: ends('done'),
  },
  'given-plan': {
    agent: agentWith(),
    request: {
      plan: chain(
        call('queued', { forEach: upTo(3) }),
        call('broken'),
        call('closed', { onError: 'continue' }),
        call('book', { when: '{{steps.closed}}' }),
        { id: 'nap', wait: '100ms' },
      ),
    },
    steer: ends('done'),
  },
  team: {
    agent: async () => ({ ...(await restocking()), name: 'a' }),
    request: { goal: 'Restock.', mode: 'team' },
    steer: async (task) => {
      await task.approve((await nextWait(task)).id);
      await ends('done')(task);
    },
  },
  'team-open': { agent: withClerk, request: { plan: chain(order) }, steer: waits(1) },
  'team-aborted': {
    agent: withClerk,
    request: { plan: chain(order) },
    steer: async (task) => {
      await nextWait(task);
      await task.abort();
      await ends('aborted')(task);
    },
  },
  'waiting-open': {
    agent: agentWith(),
    request: { plan: { steps: [...everyWait, { id: 'nap', wait: '30 days' }] }, limits: { deadline: '60 days' } },
    steer: waits(3),
  },
  'paused-open': {
    agent: agentWith(),
    request: { plan: { steps: everyWait } },
    steer: async (task) => {
      const ids = await waits(3)(task);
      await task.pause();
      await task.resume();
      await task.pause();
      await task.reject(ids.approval, { reason: 'Too much.' });
    },
  },
  'replanned-open': {
    agent: agentWith(),
    request: { plan: chain(call('book'), question, call('echo')) },
    steer: async (task) => {
      const { id } = await nextWait(task);
      await task.replan('Refund instead.', { plan: chain(call('refund')) });
      await nextWait(task, [id]);
    },
  },
  'rolled-back': { agent: agentWith(), request: { plan: chain(call('book'), call('closed')) }, steer: ends('failed') },
  'rolling-back-open': {
    agent: agentWith(),
    request: { plan: chain(call('reserve'), call('book'), call('closed')) },
    steer: (task) => reaches(task, 'rolling_back'),
  },
  cancelled: {
    agent: agentWith(),
    request: { plan: chain(call('book'), call('slow')) },
    steer: async (task, handle) => {
      await runs(task, 'slow');
      await handle.cancel();
      await ends('aborted')(task);
    },
  },
  'local-reads': {
    agent: agentWith(),
    request: { plan: { steps: [call('cached', { forEach: upTo(110) }), call('book')] } },
    steer: ends('done'),
  },
  'taking-part': {
    agent: agentWith(undefined, { approvePlan: true, onWaiting() {}, onEnd() {} }),
    request: { plan: chain(call('refund'), call('transfer')), principal: { id: 'ann' } },
    steer: async (task) => {
      const plan = await nextWait(task);
      await task.approve(plan.id);
      await task.approve((await nextWait(task, [plan.id])).id, { args: { sum: 20 } });
      await task.emit('settled', 'receipt');
      await ends('done')(task);
    },
  },
  'events-open': {
    agent: agentWith(),
    request: { plan: { steps: [call('transfer'), { id: 'signed', wait: { event: 'signed' } }] } },
    steer: async (task) => {
      await task.emit('early', 1);
      await eventually(async () => (await task.status()).steps.filter(({ waitsFor }) => waitsFor).length === 2);
    },
  },
  'message-open': {
    agent: agentWith({ text: () => ({ toolCalls: [{ name: 'refund' }] }) }),
    request: { goal: 'Refund it.', mode: 'react', session: 's' },
    steer: async (task) => {
      await nextWait(task);
      await task.send('No, the one before.');
      await nextWait(task);
    },
  },
  rounds: {
    agent: agentWith(),
    request: {
      plan: {
        steps: [{ id: 'each', forEach: upTo(2), steps: [call('stamp'), { id: 'twice', value: '{{expr: item * 2}}' }] }],
      },
    },
    steer: ends('done'),
  },
  'dry-run': {
    agent: agentWith(),
    request: { plan: chain(call('echo'), call('wire')), dryRun: true },
    steer: ends('done'),
  },
  'approvers-open': {
    agent: agentWith(),
    request: { plan: chain(call('wire')) },
    steer: async (task) => task.approve((await nextWait(task)).id, { by: 'ann', permissions: ['finance'] }),
  },
  'halted-open': {
    agent: agentWith(),
    request: { plan: chain(question, call('book')) },
    steer: async (task, _, ynuo) => {
      await ynuo.halt({ tool: 'book', reason: 'The bank is down.' });
      await task.answer((await nextWait(task)).id, 'The first.');
      await eventually(async () => (await task.status()).warning?.code === 'halted');
    },
  },
  'continued-open': {
    agent: withClerk,
    longAt: 60,
    request: { plan: { steps: [order, question, call('book', { forEach: upTo(24) })] } },
    steer: (task) => reaches(task, 'waiting_input'),
  },
  continued: {
    agent: agentWith(),
    longAt: 60,
    request: { plan: { steps: [...everyWait, call('echo', { forEach: upTo(24) })] } },
    steer: async (task) => {
      const ids = await waits(3)(task);
      await reaches(task, 'waiting_input');
      await task.approve(ids.approval, { by: 'clerk' });
      await task.answer(ids.question, 'The first.');
      await task.resolve(ids.unknown_outcome, { outcome: 'happened', output: 'paid' });
      await ends('done')(task);
    },
  },
};
