// The scenarios' scripted model as a model of the AI SDK, which needs no socket.
import { replyTo } from '../scenarios/model.mjs';
import { random, wait } from './clock.mjs';

const pieceLength = 40;

function requestOf({ prompt, tools = [], responseFormat }) {
  const parts = prompt.flatMap(({ content }) => (typeof content === 'string' ? { text: content } : content));
  return {
    text: parts.map(({ text, output }) => text ?? output?.value ?? '').join('\n'),
    schemaName: responseFormat?.name,
    toolNames: tools.map(({ name }) => name),
    made: parts.flatMap(({ input }) => (input?.amount === '25' ? input.key : [])),
  };
}

export function modelOf(run, worker) {
  async function doGenerate(options) {
    await worker.pass();
    const given = await replyTo(run, requestOf(options));
    await wait(random.between(5, 100));
    await worker.pass();
    const {
      status,
      body,
      headers,
      json,
      text = '',
      toolCalls = [],
      finishReason,
    } = given.length ? { text: given } : given;
    if (status) {
      const refusal = { statusCode: status, responseBody: JSON.stringify(body), responseHeaders: headers };
      throw Object.assign(new Error(body.error.message), refusal);
    }
    const calls = toolCalls.map(({ name, args }, index) => ({
      type: 'tool-call',
      toolCallId: `call_${options.prompt.length}_${index}`,
      toolName: name,
      input: typeof args === 'string' ? args : JSON.stringify(args),
    }));
    return {
      content: [{ type: 'text', text: json ? JSON.stringify(json) : text }, ...calls],
      finishReason: { unified: finishReason ?? (calls.length > 0 ? 'tool-calls' : 'stop') },
      usage: { inputTokens: { total: JSON.stringify(options.prompt).length }, outputTokens: { total: 20 } },
    };
  }

  async function* streamOf({ content: [{ text }, ...calls], ...finish }) {
    for (let at = 0; at < text.length; at += pieceLength) {
      yield { type: 'text-delta', id: '0', delta: text.slice(at, at + pieceLength) };
      await wait(random.between(1, 20));
    }
    yield* calls;
    yield { type: 'finish', ...finish };
  }

  const doStream = async (options) => ({ stream: streamOf(await doGenerate(options)) });
  return { specificationVersion: 'v3', provider: 'scripted', modelId: 'scripted', doGenerate, doStream };
}
