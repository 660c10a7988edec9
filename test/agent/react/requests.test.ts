import { expect, test } from 'vitest';
import { call, page, runStep, tool } from './support.js';

const read = tool('read', ({ n }) => {
  if (n === 3) throw new Error('no such page');
  return page(n);
});
const agent = { tools: [read] };
const capsOf = (requests) => requests.map(({ body }) => body.max_tokens);

test('the tools never change, and all but one request of 25 rounds begin with the one before', async () => {
  const { requests } = await runStep((_, n) => (n < 25 ? call('read', { n }) : 'Done.'), { agent });
  expect(new Set(requests.map(({ body }) => JSON.stringify(body.tools))).size).toBe(1);
  const texts = requests.map(({ body }) => JSON.stringify(body.messages).slice(0, -1));
  expect(texts.filter((text, n) => n > 0 && !text.startsWith(texts[n - 1]))).toHaveLength(1);
});

test('a turn has a cap on its output, and a reply that was cut off gets a higher one', async () => {
  const { requests } = await runStep([{ text: '', finishReason: 'length' }, 'Done.'], { agent });
  expect(capsOf(requests)).toEqual([16_384, 65_536]);
});

test.each([
  'max_tokens is too large: 16384. This model supports at most 4096 completion tokens.',
  "This model's maximum context length is 8192 tokens. However, you requested 16500 tokens.",
])('a cap that the server refuses is dropped: %s', async (message) => {
  const script = ({ body }) => (body.max_tokens ? { status: 400, body: { error: { message } } } : 'Done.');
  const { requests } = await runStep(script, { agent });
  expect(capsOf(requests)).toEqual([16_384, undefined]);
});

test.each([true, false])('a step is told whether its text is the final answer: %s', async (isAnswer) => {
  const { requests } = await runStep(['Done.'], { request: { isAnswer } });
  expect(requests[0].text.includes('Your reply is the final answer')).toBe(isAnswer);
});
