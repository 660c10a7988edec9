// The stages at which an upgrade can find a task. Each has a request, and may have:
//
// - `reach`, which brings the task there under the old worker, after its calls in `held` and its requests in `asks` have come
// - `meanwhile`, sent behind a status query while no worker is up, and `finish`, sent under the new worker
// - `sent`, how often the service must get each call, and `ends`, what the result must have
import { expect } from 'vitest';
import { chain, eventually, historiesOf, nextWait, reaches } from '../support/harness.js';

const call = (tool, key, args = {}) => ({ id: key, tool, args: { key, ...args } });
const each = (tool, keys, args = {}) => ({ id: tool, tool, forEach: keys, args: { key: '{{item}}', ...args } });
const keys = (count) => Array.from({ length: count }, (_, n) => `k${n}`);
const onceEach = (list) => Object.fromEntries(list.map((key) => [key, 1]));
const question = { id: 'ask', wait: { question: 'Which account?' } };
const order = (template) => ({ id: 'order', agent: 'clerk', instruction: 'Do it.', template });

/** The step comes between two at-most-once writes. */
const around = (step, sent = {}) => ({
  request: { plan: chain(call('send', 'first'), step, call('send', 'last')) },
  sent: { first: 1, last: 1, ...sent },
});

const approve = ({ task, wait }) => task.approve(wait.id);
const answer = ({ task, wait }) => task.answer(wait.id, 'The first.');
const awaitsEvent = ({ task }) => eventually(async () => (await task.status()).steps.some(({ waitsFor }) => waitsFor));
const approval = { ...around(call('pay', 'pay'), { pay: 1 }), asks: 'approval' };
const asking = { ...around(question), asks: 'question' };
const event = { ...around({ id: 'signed', wait: { event: 'signed' } }), since: '0.2.0', reach: awaitsEvent };
const job = { ...around(call('transfer', 'job'), { job: 1 }), since: '0.2.0', reach: awaitsEvent };
const subAgent = { ...around(order('pay'), { a: 1, b: 1 }), asks: 'approval' };
const paused = {
  ...asking,
  async reach(at) {
    await at.task.pause();
    await answer(at);
    await reaches(at.task, 'paused');
  },
};
const copies = (count, name, stage) => Object.fromEntries(keys(count).map((_, n) => [`${name} ${n + 1}`, stage]));

export const activitySlots = 20;

export const idleStages = {
  'a question of the planner': {
    request: { agent: 'thinker', goal: 'Ask, then plan.', mode: 'plan' },
    asks: 'question',
    finish: answer,
    sent: { planned: 1 },
  },
  'an approval': { ...approval, finish: approve },
  'an approval of the plan': {
    ...around(call('put', 'put'), { put: 1 }),
    since: '0.2.0',
    options: { approvePlan: true },
    asks: 'plan',
    finish: approve,
  },
  'a question': { ...asking, finish: answer },
  'a long timer': {
    ...around({ id: 'nap', wait: '30 days' }),
    reach: ({ task }) => eventually(async () => (await task.status()).steps[0]?.status === 'completed'),
    finish: ({ task }) => task.abort({ rollback: false }),
    sent: { first: 1 },
    ends: { status: 'aborted' },
  },
  'an event': { ...event, finish: ({ task }) => task.emit('signed') },
  'a job': { ...job, finish: ({ task }) => task.emit('settled', 'receipt') },
  'an unknown outcome': {
    ...around(call('fax', 'fax'), { fax: 1 }),
    asks: 'unknown_outcome',
    finish: ({ task, wait }) => task.resolve(wait.id, { outcome: 'happened', output: 'sent' }),
  },
  paused: { ...paused, finish: ({ task }) => task.resume() },
  'a replan behind a pause': {
    ...paused,
    async reach(at) {
      await paused.reach(at);
      await at.task.replan('Another way.', { plan: chain(call('send', 'instead')) });
    },
    finish: ({ task }) => task.resume(),
    sent: { first: 1, instead: 1 },
  },
  "a sub-agent's approval": { ...subAgent, finish: approve },
  'after continue-as-new': {
    request: { plan: chain(each('put', keys(30)), question, call('send', 'last')) },
    asks: 'question',
    reach: async ({ temporal, task }) => expect((await historiesOf(temporal, task.id)).length).toBeGreaterThan(1),
    finish: answer,
    sent: onceEach([...keys(30), 'last']),
  },
  "the child of a user's workflow": { ...approval, hasParent: true, finish: approve },
};

export const signalledStages = {
  ...copies(4, 'an event behind a query', { ...event, meanwhile: ({ task }) => task.emit('signed') }),
  ...copies(2, "a job's end behind a query", { ...job, meanwhile: ({ task }) => task.emit('settled', 'receipt') }),
  ...copies(3, 'an answer behind a query', {
    ...asking,
    meanwhile: ({ handle, wait }) => handle.signal('answer', { id: wait.id, value: 'The first.' }),
  }),
  "a sub-agent's approval behind a query": {
    ...subAgent,
    meanwhile: ({ handle, wait }) => handle.signal('approve', { id: wait.id }),
  },
  ...copies(2, 'other arguments behind a query', {
    ...approval,
    meanwhile: ({ handle, wait }) => handle.signal('approve', { id: wait.id, args: { key: 'edited' } }),
    sent: { first: 1, edited: 1, last: 1 },
  }),
  'an abort behind a query': {
    request: { plan: chain(call('put', 'put'), question) },
    asks: 'question',
    meanwhile: ({ task }) => task.abort(),
    sent: { put: 1, 'undo put': 1 },
    ends: { status: 'aborted', effects: [{ status: 'undone' }] },
  },
};

export const busyStages = {
  planning: {
    request: { agent: 'thinker', goal: 'Plan slowly.', mode: 'plan' },
    held: 'model',
    sent: { planned: 1 },
  },
  'an at-least-once write': { ...around(call('put', 'put', { hold: 'after' }), { put: 2 }), held: 'put' },
  'an at-most-once write that landed': { ...around(call('send', 'it', { hold: 'after' }), { it: 1 }), held: 'it' },
  'half of a forEach': {
    ...around(
      {
        id: 'each',
        tool: 'send',
        forEach: keys(5).map((key) => ({ key, hold: key === 'k2' && 'after' })),
        args: '{{item}}',
      },
      onceEach(keys(5)),
    ),
    options: { limits: { maxParallelTools: 1 } },
    held: 'k2',
  },
  'a round of ReAct': {
    request: { agent: 'thinker', goal: 'React.', mode: 'react' },
    held: 'b',
    sent: { a: 1, b: 1, c: 1 },
  },
  'a replan behind a write': {
    ...around(call('send', 'it', { hold: 'after' })),
    held: 'it',
    reach: ({ task }) => task.replan('Another way.', { plan: chain(call('send', 'instead')) }),
    sent: { first: 1, it: 1, instead: 1 },
  },
  "a sub-agent's write": { ...around(order('put'), { a: 1, b: 2 }), held: 'b' },
  'a rollback': {
    request: {
      plan: chain(call('put', 'a'), call('put', 'b', { holdUndo: 'after' }), call('put', 'c'), call('closed', 'd')),
    },
    held: 'undo b',
    sent: { a: 1, b: 1, c: 1, 'undo c': 1, 'undo b': 2, 'undo a': 1 },
    ends: { status: 'failed', effects: Array(3).fill({ status: 'undone' }) },
  },
};

/** These last only seconds, so they are reached just before the stop. */
export const briefStages = {
  'holding a resource': { ...around(call('print', 'it', { hold: 'after' }), { it: 2 }), held: 'it' },
  'waiting for a resource': {
    ...around(call('print', 'it'), { it: 1 }),
    reach: ({ temporal, task }) => eventually(() => hasRun(temporal, task.id, 'ynuo.requestSlot')),
  },
  'an at-most-once write that was lost': {
    ...around(call('send_brief', 'it', { hold: 'before' }), { it: 2 }),
    held: 'it',
  },
  'a short timer': {
    ...around({ id: 'nap', wait: '8s' }),
    reach: ({ task }) => eventually(async () => (await task.status()).steps[0]?.status === 'completed'),
  },
  'local reads': {
    request: { plan: chain(each('look', keys(3)), call('look', 'slow', { hold: 'before' }), call('send', 'last')) },
    since: '0.2.0',
    held: 'slow',
    sent: { ...onceEach([...keys(3), 'last']), slow: 2 },
  },
  onEnd: {
    request: { agent: 'herald', plan: chain(call('send', 'first')) },
    since: '0.2.0',
    held: 'onEnd',
    sent: { first: 1, onEnd: 2 },
  },
};

/** The first takes all the activity slots that the old worker has left, so nothing starts after it. */
export const lastStages = {
  'calls that have not started': {
    request: { plan: { steps: [each('send', keys(activitySlots), { hold: 'after' })] } },
    options: { limits: { maxParallelTools: activitySlots } },
    reach: ({ service }) => eventually(() => service.holding.size >= activitySlots),
    sent: onceEach(keys(activitySlots)),
  },
  'the check of the request': {
    ...around(call('put', 'put'), { put: 1 }),
    reach: ({ handle }) => eventually(async () => (await handle.describe()).raw.pendingActivities.length),
  },
};

/** It is answered once nothing can start, so its next call and its log entries wait in Temporal. */
export const unloggedStage = { ...asking, beforeStop: answer };

export const unbegunStage = around(call('put', 'put'), { put: 1 });

/** Where nobody wakes a task, the first thing that it gets from a new worker is one of these updates. */
export const updatedStages = {
  approve: { ...approval, finish: approve },
  'approve with other arguments': {
    ...approval,
    finish: ({ task, wait }) => task.approve(wait.id, { args: { key: 'edited' } }),
    sent: { first: 1, edited: 1, last: 1 },
  },
  "approve a sub-agent's call": { ...subAgent, finish: approve },
  pause: {
    ...asking,
    async finish(at) {
      await paused.reach(at);
      expect(at.service.sent(at.name)).toEqual({ first: 1 });
      await at.task.resume();
    },
  },
  resume: { ...paused, finish: ({ task }) => task.resume() },
  message: { ...asking, finish: ({ task }) => task.send('The first.') },
  replan: {
    ...asking,
    finish: ({ task }) => task.replan('Another way.', { plan: chain(call('send', 'instead')), check: true }),
    sent: { first: 1, instead: 1 },
  },
  'a refused update': {
    ...approval,
    async finish(at) {
      await expect(at.task.approve('none')).rejects.toMatchObject({ code: 'unknown_request' });
      await at.task.approve((await nextWait(at.task)).id);
    },
  },
};

/** The model of the agent `thinker`. */
export function modelScript(service) {
  const grounds = { reason: 'It serves the goal.', confidence: 0.9 };
  const steps = [{ ...call('send', 'planned'), goal: 'g' }];
  const toolCalls = [{ key: 'a' }, { key: 'b', hold: 'after' }, { key: 'c' }].map((args) => ({ name: 'send', args }));
  return {
    async plan({ text }) {
      if (text.includes('Plan slowly.')) await service.hold('planning', 'model');
      const asks = text.includes('Ask, then plan.') && !text.includes('The first.');
      if (text.includes('"code"'))
        return { code: [asks ? "$ask('Which account?')" : "planned = send({key: 'planned'})"] };
      // Release 0.1.0 asks for a list of steps.
      if (asks) return { question: 'Which account?' };
      return { goals: [{ id: 'g', text: 'Send it' }], steps, ...grounds };
    },
    text: ({ text, body }) =>
      text.includes('React.') && !body.messages.some(({ role }) => role === 'tool') ? { toolCalls } : 'It is sent.',
  };
}

async function hasRun(temporal, id, activityType) {
  const { events } = await temporal.workflow.getHandle(id).fetchHistory();
  const scheduled = events.findIndex(
    (event) => event.activityTaskScheduledEventAttributes?.activityType.name === activityType,
  );
  return scheduled >= 0 && events.slice(scheduled).some((event) => event.activityTaskCompletedEventAttributes);
}
