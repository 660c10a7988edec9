import { expect, onTestFinished, test } from 'vitest';
import { allowingBlocks } from '../../../src/builtins/mcp/content.js';
import { mcpTools } from '../../../src/builtins/mcp/mcp-tools.js';
import { keepDigitsOverHttp } from '../../../src/builtins/mcp/transports.js';
import { validate } from '../../../src/platform/schemas/schema.js';
import { fixture } from './servers.js';

async function connect(options) {
  const source = mcpTools(options);
  onTestFinished(() => source.close());
  const [tool] = await source.load();
  return (args) => tool.run(args, { requestId: 'request-1', signal: new AbortController().signal });
}

const data = Buffer.alloc(90_000).toString('base64');
const omitted = '90000 bytes of binary data';
const caption = { type: 'text', text: 'Sales by month' };
const link = { type: 'resource_link', uri: 'file:///a.csv', name: 'a.csv' };
const note = { type: 'resource', resource: { uri: 'file:///a.txt', text: 'Hello' } };
const content = [
  { type: 'image', mimeType: 'image/png', data },
  { type: 'audio', mimeType: 'audio/wav', data },
  { type: 'resource', resource: { uri: 'file:///a.pdf', blob: data } },
  ...[link, note, caption],
];
const kept = [
  { type: 'image', mimeType: 'image/png', omitted },
  { type: 'audio', mimeType: 'audio/wav', omitted },
  { type: 'resource', resource: { uri: 'file:///a.pdf', omitted } },
  ...[link, note, caption],
];

test('every content block is kept, as text or as a stub', async () => {
  const call = await connect(fixture());
  const structuredContent = { total: 3 };
  const mirror = { type: 'text', text: '{ "total": 3 }' };
  expect(await call({ reply: { content } })).toEqual(kept);
  expect(await call({ reply: { content: [mirror], structuredContent } })).toEqual(structuredContent);

  const both = await call({ reply: { content: [mirror, ...content], structuredContent } });
  expect(both).toEqual({ total: 3, _content: kept });
  const closed = allowingBlocks({ type: 'object', properties: { total: {} }, additionalProperties: false });
  expect((await validate(closed, both)).ok).toBe(true);
  expect((await validate(closed, { other: 1 })).ok).toBe(false);

  await expect(call({ reply: { content, structuredContent, isError: true } })).rejects.toThrow(
    /image\/png.*audio\/wav.*a\.pdf.*a\.csv.*Hello.*Sales by month.*"total":3/s,
  );
});

const result = '{"content":[],"structuredContent":{"id":1300000000000000123,"share":0.10000000000000001}}';
const exact = { id: '1300000000000000123', share: 0.1 };

test('a long numeral in a result keeps its digits over stdio', async () => {
  const results = {
    initialize:
      '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}',
    'tools/list': '{"tools":[{"name":"get","inputSchema":{"type":"object"}}]}',
    'tools/call': result,
  };
  const program = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method } = JSON.parse(line);
    if (id !== undefined) console.log('{"jsonrpc":"2.0","id":' + id + ',"result":' + ${JSON.stringify(results)}[method] + '}');
  });`;
  const call = await connect({ name: 'raw', command: process.execPath, args: ['-e', program] });
  expect(await call({})).toEqual(exact);
});

test.each(['application/json', 'text/event-stream'])(
  'a long numeral keeps its digits in %s, however it is cut',
  async (type) => {
    const body = ReadableStream.from([...`${result}\n\n`].map((character) => Buffer.from(character)));
    const response = await keepDigitsOverHttp(new Response(body, { headers: { 'content-type': type } }));
    expect((await response.json()).structuredContent).toEqual(exact);
  },
);
