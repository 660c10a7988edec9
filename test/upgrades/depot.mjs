// Agents that workers of any release can serve. Every call goes to a service of the test's, which may hold it up.
import { defineAgent, defineTool, ToolError } from 'ynuo';

export function depot({ serviceUrl, model, release }) {
  const since020 = (options) => release !== '0.1.0' && options;
  async function send(call, signal) {
    const response = await fetch(serviceUrl, { method: 'POST', body: JSON.stringify(call), signal });
    return response.json();
  }
  const request =
    (action) =>
    ({ key, hold }, { context, requestId, signal }) =>
      send({ stage: context.stage, action, key, hold, requestId }, signal);
  const run = request('run');
  const tool = (name, options) =>
    defineTool({ name, description: `Does ${name}.`, input: { type: 'object' }, timeout: '2m', run, ...options });
  const once = { delivery: 'at-most-once', reconcile: request('reconcile'), ...(!release && { settles: 0 }) };
  // After a crash, some calls wait until their timeout has passed.
  const brief = { timeout: '10s' };

  const tools = [
    tool('put', {
      delivery: 'at-least-once',
      compensate: ({ key, holdUndo }, _, context) => request('run')({ key: `undo ${key}`, hold: holdUndo }, context),
    }),
    tool('send', once),
    tool('send_brief', { ...once, ...brief }),
    tool('print', { ...brief, delivery: 'at-least-once', resource: { name: ({ printer }) => printer, limit: 1 } }),
    tool('pay', { ...once, approval: true }),
    tool('fax', {
      delivery: 'at-most-once',
      run: (args, context) => run(args, context).then(() => Promise.reject(new Error('The line went dead.'))),
    }),
    tool('transfer', { ...once, run: (args, context) => run(args, context).then(() => context.waitFor('settled')) }),
    tool('look', { ...brief, effect: 'read', ...since020({ local: true }) }),
    tool('closed', { effect: 'read', run: () => Promise.reject(new ToolError('It is closed.', { retryable: false })) }),
  ];
  const first = { id: 'a', tool: 'send', args: { key: 'a' } };
  const templates = {
    pay: { steps: [first, { id: 'b', tool: 'pay', args: { key: 'b' }, requires: ['a'] }] },
    put: { steps: [first, { id: 'b', tool: 'put', args: { key: 'b', hold: 'after' }, requires: ['a'] }] },
  };
  const onEnd = (_result, { context }) =>
    send({ stage: context.stage, action: 'run', key: 'onEnd', hold: 'before', requestId: `end of ${context.stage}` });
  return [
    defineAgent({ name: 'depot', tools, team: [defineAgent({ name: 'clerk', tools, templates })] }),
    defineAgent({ name: 'thinker', tools, model }),
    defineAgent({ name: 'herald', tools, ...since020({ onEnd }) }),
  ];
}

export default process.env.DEPOT && depot(JSON.parse(process.env.DEPOT));
