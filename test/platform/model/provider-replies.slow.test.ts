import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { complete } from '../../../src/platform/model/complete.js';
import { hasData, readJsonLines } from '../../support/shared-data.js';
import { hello, rawServer } from './servers.js';

const replies = hasData('provider-replies') ? readJsonLines('provider-replies', 'replies.jsonl') : [];

function codeOf({ tags, status, body }) {
  if (tags.includes('context-overflow')) return 'context_too_long';
  if (body.includes('tool_use_failed')) return 'unusable_reply';
  return { 401: 'model_auth', 404: 'model_not_found', 429: 'model_unavailable' }[status] ?? 'model_refused';
}

/** The set takes `completion_tokens` for the output. Gemini and xAI also bill reasoning, which their total shows. */
function billedUsage({ provider, body, expected: { usage } }) {
  const total = [...body.matchAll(/"total_tokens":\s*(\d+)/g)].at(-1)?.[1];
  return total && ['gemini', 'xai'].includes(provider) ? { ...usage, output: total - usage.input } : usage;
}

async function check(recorded, { pieceSize, stream }) {
  const { expected } = recorded;
  const { config } = await rawServer(async (response) => {
    response.writeHead(recorded.status, recorded.headers);
    const bytes = Buffer.from(recorded.body);
    for (let start = 0; start < bytes.length; start += pieceSize) {
      response.write(bytes.subarray(start, start + pieceSize));
      await setImmediate();
    }
    response.end();
  });
  let heard = '';
  const asked = complete(config, { ...hello, onText: stream ? (text) => (heard += text) : undefined });
  if (expected.error) {
    await expect(asked).rejects.toMatchObject({
      code: codeOf(recorded),
      message: expect.stringContaining(expected.error),
    });
    return;
  }
  const reply = await asked;
  expect(reply.text).toBe(expected.text.replace(/^\s*<think>.*?(<\/think>\s*|$)/s, ''));
  expect(heard).toBe(stream ? reply.text : '');
  expect(reply.message.toolCalls ?? []).toEqual(
    expected.toolCalls.map((call) => ({
      id: call.id || expect.stringMatching(/^\w{9}$/),
      name: call.name,
      arguments: call.arguments || '{}',
    })),
  );
  expect(reply.finishReason).toBe(expected.finishReason);
  expect(reply.usage).toEqual(billedUsage(recorded));
}

describe.skipIf(replies.length === 0)(
  "a provider's recorded reply gives its text, tool calls and usage, or its error",
  () => {
    test.each(replies)('$id', async (recorded) => {
      await check(recorded, { pieceSize: 1e9, stream: recorded.stream });
      // In odd pieces, and in the form that was not asked for.
      await check(recorded, { pieceSize: recorded.body.length < 3_000 ? 7 : 97, stream: !recorded.stream });
    });
  },
);
