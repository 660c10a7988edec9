// The kinds of task. Each runs one task to its end, and throws unless it ended as it should.
import { answer } from './model.mjs';

const turnsInSession = 5;

const call = (id, tool, args = {}, more = {}) => ({ id, tool, args, onError: 'stop', ...more });
const planOf = (...steps) => ({ plan: { steps, output: `{{steps.${steps.at(-1).id}}}` } });

function expect(what, found, wanted) {
  if (found !== wanted) throw new Error(`${what} is ${JSON.stringify(found)}, not ${JSON.stringify(wanted)}.`);
}

async function expectOutput(task, wanted) {
  const { status, output, reason } = await task.result();
  if (status !== 'done') throw new Error(`The task ended as ${status}. ${reason?.message}`);
  expect('The output', output, wanted);
}

async function expectRollback(task, wanted) {
  const { status, effects } = await task.result();
  expect('The status', status, wanted);
  expect('The write', effects.find(({ tool }) => tool === 'save')?.status, 'undone');
}

/** Follows the log, and leaves it at the first part that fits. */
async function firstPart(task, fits) {
  for await (const part of task.stream()) if (fits(part)) return part;
  throw new Error('The task ended before it logged what was awaited.');
}

const requestOf = async (task) => (await firstPart(task, ({ type }) => type === 'waiting')).data.id;

async function streamedText(task) {
  let text = '';
  for await (const part of task.stream()) {
    if (part.type === 'text_reset') text = '';
    if (part.type === 'text') text += part.text;
  }
  return text;
}

/** `start` and `send` are the client's, `key` is new for each task, and `round` counts the passes through this table. */
export const kinds = {
  async 'given plan'({ start, key }) {
    const plan = planOf(
      call('found', 'look_up', { key }),
      call('retried', 'fail_once'),
      call('each', 'save', { key: '{{item}}' }, { forEach: '{{steps.found.items}}' }),
      call('saved', 'save_in_turn', { key: '{{steps.found.key}}' }),
    );
    await expectOutput(await start(plan), `Saved ${key}-found`);
  },
  async "model's plan"({ start, key }) {
    await expectOutput(await start({ goal: `Look up and save ${key}.`, mode: 'plan' }), answer);
  },
  async ReAct({ start, key }) {
    await expectOutput(await start({ goal: `Look up and save ${key}.`, mode: 'react' }), answer);
  },
  async approval({ start, key }) {
    const task = await start(planOf(call('paid', 'pay', { key })));
    await task.approve(await requestOf(task));
    await expectOutput(task, `Saved ${key}`);
  },
  async question({ start, key }) {
    const task = await start(planOf({ id: 'asked', wait: { question: 'Which key?' } }));
    const id = await requestOf(task);
    expect('The open request', (await task.status()).waitingFor[0]?.id, id);
    await task.answer(id, key);
    await expectOutput(task, key);
  },
  async event({ start, key }) {
    const task = await start(planOf({ id: 'pause', wait: 200 }, { id: 'heard', wait: { event: 'news' } }));
    await task.emit('news', key);
    await expectOutput(task, key);
  },
  async 'sub-agent'({ start, key }) {
    const order = { id: 'order', agent: 'helper', mode: 'react', instruction: `Look up and save ${key}.` };
    await expectOutput(await start(planOf(order)), answer);
  },
  async rollback({ start, key }) {
    const plan = planOf(call('saved', 'save', { key }), call('refused', 'refuse', {}, { requires: ['saved'] }));
    await expectRollback(await start(plan), 'failed');
  },
  async conversation({ send, key, round }) {
    const session = `chat-${Math.floor(round / turnsInSession)}`;
    const task = await send({ session, principal: { id: session }, text: `Look up and save ${key}.`, mode: 'react' });
    // Two followers stay to the end, and one leaves at once.
    const [first, second] = await Promise.all([streamedText(task), streamedText(task), firstPart(task, () => true)]);
    for (const text of [first, second]) expect('The stream', text, answer);
  },
  async 'large result'({ start, key }) {
    const plan = planOf(call('pages', 'export_pages', { key }), call('saved', 'save', { key: '{{steps.pages.key}}' }));
    await expectOutput(await start(plan), `Saved ${key}`);
  },
  async abort({ start, key }) {
    const task = await start(planOf(call('saved', 'save', { key }), call('hung', 'hang', {}, { requires: ['saved'] })));
    await firstPart(task, ({ type, stepId }) => type === 'tool_call' && stepId === 'hung');
    await task.abort();
    await expectRollback(task, 'aborted');
  },
};
