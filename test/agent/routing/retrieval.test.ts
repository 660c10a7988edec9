import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { searchTools } from '../../../src/testing/search-tools.js';
import { listenOnLoopback } from '../../support/loopback.js';
import { padding, tool } from './catalogue.js';

const agentWith = (tools, more = {}) => ({ name: 'finder', tools: [...padding, ...tools], ...more });

describe('by words', () => {
  const agent = agentWith([
    tool('listHTTPRoutes', 'Shows what a gateway serves.'),
    tool('refund_order', 'Gives the money back.', { notFor: 'Exchanges' }),
    tool('tianqi', '查询城市的天气预报'),
    tool('menu', 'Le menu du café.'),
    tool('sync', 'Mirrors a GitHub repository.'),
    tool('brew', 'Makes a drink.', {
      input: z.object({
        cups: z.array(z.object({ kind: z.enum(['espresso']), roastLevel: z.int().describe('Darkness') })),
      }),
    }),
    tool('__proto__', 'Calls the constructor.'),
  ]);

  test.each([
    ['which http route is there?', 'listHTTPRoutes'],
    ['refunding two orders', 'refund_order'],
    ['明天北京天气怎么样', 'tianqi'],
    ['CAFE', 'menu'],
    ['github', 'sync'],
    ['an espresso', 'brew'],
    ['roast', 'brew'],
    ['darkness', 'brew'],
    ['constructor', '__proto__'],
  ])('"%s" finds %s', async (query, name) => {
    expect(await searchTools(agent, query, { limit: 1 })).toEqual([name]);
  });

  test.each(['', 'what is the', 'zeppelin', 'exchanges', 'a'.repeat(1e6)])(
    'finds nothing for nothing (%#)',
    async (query) => {
      expect(await searchTools(agent, query)).toEqual([]);
    },
  );

  test('the short part of a need is not crowded out by the wordy part', async () => {
    const flights = Array.from({ length: 20 }, (_, at) =>
      tool(`flight_search_${at}`, 'Finds cheap direct flights with a window seat, a meal or luggage.'),
    );
    const many = agentWith([...flights, tool('notify', 'Sends a short text message or an email to one person.')]);
    const need = 'Search cheap direct flights with a window seat, then email Ann';
    expect(await searchTools(many, need)).toContain('notify');
  });

  test('a bad limit is refused', async () => {
    await expect(searchTools(agent, 'menu', { limit: -1 })).rejects.toMatchObject({ code: 'invalid_request' });
  });
});

describe('with an embedding model', () => {
  /** Knows one meaning: getting money back. */
  async function embeddings() {
    const state = { texts: [], requests: 0, down: false };
    const server = createServer(async (request, response) => {
      const { input } = await json(request);
      state.requests++;
      if (state.down) return response.writeHead(503).end('down');
      state.texts.push(...input);
      const data = input.map((text, index) => ({ index, embedding: /refund|reimburse/.test(text) ? [1, 0] : [0, 1] }));
      response.end(JSON.stringify({ data }));
    });
    const { origin } = await listenOnLoopback(server);
    const embeddingModel = { name: 'toy', baseURL: `${origin}/v1` };
    return { state, agent: agentWith([tool('refund_order', 'Gives the money back.')], { embeddingModel }) };
  }

  test('a synonym is found, and searches at once embed the catalogue once', async () => {
    const { state, agent } = await embeddings();
    const found = await Promise.all([1, 2, 3].map(() => searchTools(agent, 'reimburse', { limit: 1 })));
    expect(found.flat()).toEqual(['refund_order', 'refund_order', 'refund_order']);
    expect(state.texts).toHaveLength(agent.tools.length + 3);
    expect(state.requests).toBe(4);
  });

  test('an outage degrades to words, spares the endpoint, and passes', async () => {
    const { state, agent } = await embeddings();
    state.down = true;
    expect(await searchTools(agent, 'money')).toEqual(['refund_order']);
    expect(await searchTools(agent, 'reimburse')).toEqual([]);
    expect(state.requests).toBe(1);

    state.down = false;
    vi.setSystemTime(Date.now() + 31_000);
    onTestFinished(() => void vi.useRealTimers());
    expect(await searchTools(agent, 'reimburse', { limit: 1 })).toEqual(['refund_order']);
  });
});
