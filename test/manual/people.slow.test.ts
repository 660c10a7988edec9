// The guides in which a task waits for a person or a webhook.
import { createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { chain, nextWait } from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { gate, writeSpy } from '../support/tools.js';
import { guideTest, openGuide } from './guide.js';

/** A loopback server that keeps the JSON that is posted to it, and fails its first `failures` requests. */
async function standIn(failures = 0) {
  const posts = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (failures-- > 0) response.statusCode = 503;
    else posts.push(body);
    response.end();
  });
  const { origin } = await listenOnLoopback(server);
  return { url: origin, posts };
}

guideTest(
  'people.md',
  'the loop settles each kind of request, and an edit changes where a parcel goes',
  async (guide) => {
    const { default: shipping } = await guide.run('ship_parcel');
    const lost = writeSpy('lost', { run: () => Promise.reject(new Error('Socket closed')) });
    const { ynuo } = await guide.serve({ ...shipping, tools: [...shipping.tools, lost] });
    const plan = chain(...shipping.templates[0].steps, { id: 'lost', tool: 'lost' });
    const settled = await ynuo.start({ plan, approvePlan: true });
    const seen = [];
    for (const kind of ['plan', 'question', 'approval', 'unknown_outcome']) {
      const wait = await nextWait(settled, seen);
      expect(wait.kind).toBe(kind);
      seen.push(wait.id);
      await guide.run('waitingFor', { given: { ynuo }, replace: { 'ticket-77': settled.id } });
    }
    expect(await settled.result()).toMatchObject({
      status: 'done',
      effects: [{ args: { address: 'The Berlin office' } }, { tool: 'lost', status: 'applied' }],
    });

    const task = await ynuo.start({ template: 'ship' });
    const question = await nextWait(task);
    await task.answer(question.id, 'Berlin');
    await guide.run('Mill Lane', { given: { task, wait: await nextWait(task, [question.id]) } });
    expect((await task.result()).output).toBe('Shipped to 12 Mill Lane.');
  },
);

function slackClick(id, button, replyUrl, secret = 'the-signing-secret') {
  const payload = JSON.stringify({ user: { id }, actions: [button], response_url: replyUrl });
  const [body, time] = [new URLSearchParams({ payload }).toString(), Math.round(Date.now() / 1_000)];
  const signature = `v0=${createHmac('sha256', secret).update(`v0:${time}:${body}`).digest('hex')}`;
  const headers = { 'x-slack-request-timestamp': `${time}`, 'x-slack-signature': signature };
  return new Request('http://localhost', { method: 'POST', headers, body });
}

guideTest(
  'chat-approvals.md',
  'a request outlasts an outage, and only a signed click of an approver counts',
  async (guide) => {
    const [channel, replies] = [await standIn(1), await standIn()];
    vi.stubEnv('SLACK_WEBHOOK_URL', channel.url);
    vi.stubEnv('SLACK_SIGNING_SECRET', 'the-signing-secret');
    const { ynuo: client } = await guide.serve((await guide.run('onWaiting')).default);
    const { slackRoute } = await guide.run('slack-route.ts');
    const work = [];
    const route = slackRoute(client, ['U1', 'U2'], (promise) => work.push(promise));
    const args = { orderId: '<!channel>', amount: 120 };
    const steps = [
      { id: 'refund', tool: 'refund_order', args },
      { id: 'more', wait: { event: 'more' } },
    ];
    const task = await client.start({ plan: { steps, output: '{{steps.refund}}' } });

    const [section, { elements }] = (await vi.waitUntil(() => channel.posts[0], 60_000)).blocks;
    expect(section.text).toMatchObject({
      type: 'plain_text',
      text: expect.stringContaining('"orderId": "<!channel>"'),
    });
    const click = async (id, button, secret = undefined) => {
      const response = await route(slackClick(id, button, replies.url, secret));
      await Promise.all(work);
      return response;
    };
    const [approve, reject] = elements;
    expect((await click('U1', reject, 'another-secret')).status).toBe(401);
    await click('U9', reject);
    await click('U1', approve);
    await click('U2', reject);
    expect(replies.posts.map(({ text }) => text)).toEqual([
      'You may not decide this.',
      'Your verdict was taken.',
      expect.stringContaining('U1 has already approved it'),
    ]);
    await task.emit('more');
    expect((await task.result()).output).toBe('Refunded 120 of <!channel>.');
  },
);

test.each([
  ['is taken', () => {}, 'Your verdict was taken.'],
  ['breaks', () => Promise.reject(new Error('Socket closed')), 'Your verdict may not have arrived. Click again.'],
])('the route of chat-approvals.md answers before a verdict that %s, and then reports it', async (_, end, text) => {
  const [replies, verdict] = [await standIn(), gate()];
  vi.stubEnv('SLACK_SIGNING_SECRET', 'the-signing-secret');
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const { slackRoute } = await openGuide('chat-approvals.md').run('slack-route.ts');
  const route = slackRoute({ task: () => ({ approve: () => verdict.opened.then(end) }) }, ['U1']);

  const response = await route(slackClick('U1', { action_id: 'approve', value: '["task", "wait"]' }, replies.url));
  expect([response.status, replies.posts]).toEqual([200, []]);
  verdict.open();
  expect(await vi.waitUntil(() => replies.posts[0], 60_000)).toMatchObject({ text });
});

guideTest('webhooks.md', 'the plan waits for its event, and its transfer for the webhook', async (guide) => {
  const bank = await standIn();
  vi.stubEnv('BANK_URL', bank.url);
  const { ynuo } = await guide.serve((await guide.run('context.waitFor')).default);
  const route = (await guide.run('bank-route.ts')).bankRoute(ynuo);
  const task = await ynuo.start({ plan: guide.data('contract_signed') });
  await task.emit('contract_signed', { iban: 'DE02' });

  const { metadata, ...transfer } = await vi.waitUntil(() => bank.posts[0], 60_000);
  expect(transfer).toEqual({ iban: 'DE02', amount: 500 });
  const body = JSON.stringify({ id: 'evt_1', metadata, receipt: 'r-7' });
  const deliver = () => route(new Request('http://localhost', { method: 'POST', body }));
  await deliver();
  expect(await task.result()).toMatchObject({ output: { receipt: 'r-7' }, effects: [{ status: 'applied' }] });
  expect((await deliver()).status).toBe(200);
});
