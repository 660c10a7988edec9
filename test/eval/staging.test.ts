import { expect, test } from 'vitest';
import { asRehearsed, runRehearsed } from '../../src/agent/effects/rehearsed-call.js';
import { EvalTools } from '../../src/eval/eval-tools.js';
import { EmbeddingCache, RecordingProxy, ReplayProxy } from '../../src/eval/model-proxy.js';
import { complete } from '../../src/platform/model/complete.js';
import { withFallbacks } from '../../src/platform/model/config.js';
import { embed } from '../../src/platform/model/embeddings.js';
import { rawServer, scripted } from '../platform/model/servers.js';

const page = { name: 'page', effect: 'read', run: () => ({ status: 200, text: 'Hello', links: ['/a'] }) };
const context = (signal = new AbortController().signal) => ({ requestId: 'r1', signal, context: {} });
/** The tool as a call of the run reaches it. */
const staged = (rehearsal, tool) => {
  const delivery = { task: {}, tool, intent: { requestId: 'r1', effect: tool.effect ?? 'write' }, ...tool };
  return {
    run: (args, given) => runRehearsed({ ...delivery, args }, rehearsal, given),
    reconcile: (given) => asRehearsed(delivery, rehearsal).reconcile(given),
  };
};
const faulty = (fault) => staged(new EvalTools({ stubs: new Map(), faults: [{ tool: 'page', ...fault }] }, []), page);

test.each([
  [{ kind: 'transient' }, { retryable: true }],
  [
    { kind: 'permanent', message: 'Gone' },
    { retryable: false, message: 'Gone' },
  ],
  [
    { kind: 'rate_limit', retryAfter: '2s' },
    { retryable: true, retryAfter: 2_000 },
  ],
  [{ kind: 'timeout' }, { name: 'TimeoutError' }],
])('the fault %j fails the call as a real one would', async (fault, error) => {
  await expect(faulty(fault).run({}, context(AbortSignal.timeout(5)))).rejects.toMatchObject(error);
});

test('a fault counts only the attempts that match its arguments', async () => {
  const tool = faulty({ kind: 'empty', args: { id: 1 }, nth: 2 });
  const results = [];
  for (const id of [1, 2, 1, 1]) results.push(await tool.run({ id }, context()));
  expect(results).toEqual([page.run(), page.run(), { status: 200, text: '', links: [] }, page.run()]);
});

test('a stubbed write whose reply is lost is found by its look-up, and a fallback is guarded too', async () => {
  const real = () => expect.unreachable();
  const pay = { name: 'pay', run: real, reconcile: real, fallback: { name: 'wire', run: real } };
  const tools = new EvalTools({ stubs: new Map([['pay', 'paid']]), faults: [{ tool: 'pay', kind: 'lost_reply' }] }, []);
  const paying = staged(tools, pay);
  expect(paying.reconcile(context())).toEqual({ outcome: 'absent' });
  await expect(paying.run({}, context())).rejects.toThrow('reset');
  expect(paying.reconcile(context())).toEqual({ outcome: 'happened', output: 'paid' });
  await expect(staged(tools, pay.fallback).run({}, { ...context(), requestId: 'r2' })).rejects.toThrow('switched off');
  expect([...tools.blocked]).toEqual(['wire']);
});

const ask = async (model, content) => (await complete(model, { messages: [{ role: 'user', content }] })).text;

/** Records what `use` asks of a model, and gives the model that replays it. */
async function replayOf(config, use) {
  const vectors = new EmbeddingCache();
  const live = new RecordingProxy(vectors);
  await use(live.model('seat', () => config));
  const runs = [await live.exchanges({ mask: async (value) => value })];
  const { recorded, stored } = JSON.parse(JSON.stringify({ recorded: { models: live.models, runs }, ...vectors }));
  return new ReplayProxy(recorded, 0, new EmbeddingCache(stored)).model('seat', () => undefined);
}

test('a replay takes requests in any order, with parallel results in any order, and tells like ones apart', async () => {
  const server = await scripted(['Use localhost:4001', 'First', 'Second']);
  const model = await replayOf(server.config, async (live) => {
    for (const text of ['a at localhost:4000\nb at localhost:4001', 'Due 2030-01-01', 'Due 2030-01-02']) {
      await ask(live, text);
    }
  });
  expect(await ask(model, 'Due 2030-01-02')).toBe('Second');
  expect(await ask(model, 'Due 2030-01-01')).toBe('First');
  await expect(ask(model, 'a at localhost:5000\nc at localhost:5001')).rejects.toMatchObject({ code: 'replay_miss' });
  expect(await ask(model, 'b at localhost:5001\na at localhost:5000')).toBe('Use localhost:5001');
  await expect(ask(model, 'Due 2030-01-01')).rejects.toThrow('asked nothing more');
});

test("a refusal that shapes the next request is replayed, and an outage gives way to the fallback's reply", async () => {
  const server = await scripted([{ status: 413 }, { status: 503 }, 'Here']);
  const model = await replayOf({ ...server.config, fallback: 'spare' }, async (live) => {
    const [first, spare] = withFallbacks(live);
    await Promise.allSettled([ask(first, 'Long')]);
    await ask(first, 'Short').catch(() => ask(spare, 'Short'));
  });
  await expect(ask(model, 'Long')).rejects.toMatchObject({ code: 'context_too_long' });
  expect(await ask(model, 'Short')).toBe('Here');
});

test('embeddings are replayed too', async () => {
  const { config } = await rawServer((response) => response.end(JSON.stringify({ data: [{ embedding: [3, 4] }] })));
  const model = await replayOf(config, (live) => embed(live, ['lamp']));
  expect(await embed(model, ['lamp'])).toEqual([Float32Array.of(0.6, 0.8)]);
  await expect(embed(model, ['desk'])).rejects.toThrow('no embedding of "desk"');
});
