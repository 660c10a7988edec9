import { createHash, randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { mcpTools } from 'ynuo/tools';
import { receiveAttachments, uploadPiece } from '../../../src/agent/attachments/attachments.js';
import { checkAttachments } from '../../../src/client/task/attachments.js';
import { addressOfSession } from '../../../src/platform/digest.js';
import { complete } from '../../../src/platform/model/complete.js';
import { removeTree } from '../../../src/platform/store/removal/pruning.js';
import { fixture } from '../../builtins/mcp/servers.js';
import { eventually, modelByRole, nextWait, serve } from '../../support/harness.js';
import { listenOnLoopback } from '../../support/loopback.js';
import { taskContextFor } from '../../support/task-context.js';
import { gate, spy, writeSpy } from '../../support/tools.js';

const png = (size = 300) => Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), randomBytes(size - 8)]);
const image = (data = png()) => ({ mediaType: 'image/png', data, name: 'photo.png' });
const urlOf = ({ mediaType, data }) => `data:${mediaType};base64,${data.toString('base64')}`;
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const call = (name, args = {}) => ({ toolCalls: [{ name, args }] });
const hasResults = ({ body }) => body.messages.some(({ role }) => role === 'tool');
const filesOf = ({ body }) =>
  body.messages
    .flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .flatMap((part) => part.image_url?.url ?? part.file?.file_data ?? []);
const noImages = { status: 400, body: { error: { message: 'image_url is only supported by certain models.' } } };
const ann = { session: 'chat', principal: { id: 'ann' }, mode: 'react' };

async function desk(replies, agent = {}, config = {}) {
  const model = await modelByRole(replies);
  const setting = await serve(defineAgent({ name: 'a', model: { ...model.config, ...config }, ...agent }));
  const run = async (request) => (await setting.ynuo.start({ goal: 'Look.', ...request })).result();
  return { ...setting, model, run };
}

async function site(handle) {
  return (await listenOnLoopback(createServer(handle))).origin;
}

describe('an attachment', () => {
  test('of 32 MB reaches a tool whole, stays out of the history, and is the same request twice', async () => {
    const hash = spy('hash', {
      run: async ({ file }, { attachments }) => sha256(await attachments.find(({ id }) => id === file).read()),
    });
    const { ynuo, temporal } = await serve(defineAgent({ name: 'a', tools: [hash] }));
    const plan = { steps: [{ id: 'h', tool: 'hash', args: { file: 'file1' } }], output: '{{steps.h}}' };
    const request = (id, data) => ({ id, plan, attachments: [{ mediaType: 'application/zip', data }] });
    const data = randomBytes(32_000_000);
    const task = await ynuo.start(request(`big-${sha256(data)}`, data));
    expect((await task.result()).output).toBe(sha256(data));
    expect(JSON.stringify(await temporal.workflow.getHandle(task.id).fetchHistory()).length).toBeLessThan(100_000);

    const small = randomBytes(99);
    const id = `small-${sha256(small)}`;
    await (await ynuo.start(request(id, small))).result();
    expect((await (await ynuo.start(request(id, small.toString('base64')))).result()).output).toBe(sha256(small));
    await expect(ynuo.start(request(id, randomBytes(99)))).rejects.toMatchObject({ code: 'id_in_use' });
    expect(hash.calls).toHaveLength(2);
  }, 180_000);

  test('reaches the planner, a sub-agent and the final answer, with text decoded and masked', async () => {
    const model = await modelByRole({ text: 'A parcel.' });
    const b = defineAgent({ name: 'b', model: model.config });
    const redact = { secrets: ['hunter2-hunter2'] };
    const { ynuo } = await serve(defineAgent({ name: 'a', model: model.config, team: [{ ...b, redact }], redact }));
    const photo = image();
    const pdf = { mediaType: 'application/pdf', data: Buffer.from('%PDF-1.4 /Type /Page') };
    const notes = { mediaType: 'text/csv', data: Buffer.from('\ufeffcafé,hunter2-hunter2', 'utf16le') };
    const attachments = [photo, { url: urlOf(pdf) }, notes];
    const plan = { steps: [{ id: 'ask', agent: 'b', instruction: 'Describe it.', mode: 'direct' }] };
    const planned = await modelByRole({
      plan: { code: ['const order = await look({ id: 7 })'], answer: '' },
      text: 'A parcel.',
    });
    const other = await serve(defineAgent({ name: 'a', model: planned.config, tools: [spy('look')], redact }));
    const tasks = [
      await ynuo.start({
        agent: 'a',
        goal: 'What is it?',
        plan: { steps: [...plan.steps, { id: 'end', instruction: 'Sum up.' }] },
        attachments,
      }),
      await other.ynuo.start({ goal: 'What is it?', attachments }),
    ];
    for (const task of tasks) expect(await task.result()).toMatchObject({ status: 'done' });
    expect([model, planned].map(({ requests }) => requests.length)).toEqual([2, 2]);
    for (const request of [...model.asked.text, ...planned.requests]) {
      expect(filesOf(request)).toEqual([urlOf(photo), urlOf(pdf)]);
      expect(request.text).toMatch(/<data label="file3">\ncafé,\[SECRET_\d\]\n<\/data>/);
    }
    for await (const event of tasks[0].events()) expect(JSON.stringify(event)).not.toContain('base64');
  });

  test('is seen in mid-task and in recent turns, stays usable later, and stays with its principal', async () => {
    const answering = gate();
    const list = spy('list', {
      run: async (_, { attachments }) =>
        Promise.all(attachments.map(async (file) => `${file.id}=${sha256(await file.read())}`)),
    });
    const text = (request) =>
      answering.opened.then(() =>
        request.text.includes('\nList.\n') && !hasResults(request) ? call('list') : 'Seen.',
      );
    const { ynuo, model } = await desk({ text }, { tools: [list] });
    const photos = [image(), image(), image()];
    const task = await ynuo.send({ ...ann, text: 'One.', attachments: [photos[0]] });
    await eventually(() => model.requests.length > 0);
    await task.send('Two.', { attachments: [photos[1]] });
    for (const _ of [1, 2]) await ynuo.send({ ...ann, text: 'Three.', id: 'm3', attachments: [photos[2]] });
    answering.open();
    await task.result();
    expect(filesOf(model.requests.at(-1))).toEqual(photos.map(urlOf));
    const said = await ynuo.messages({ session: 'chat', principal: ann.principal });
    expect(said[1].attachments).toEqual([{ id: 'file2', name: 'photo.png', mediaType: 'image/png', size: 300 }]);

    const turn = async (words, more) => {
      await (await ynuo.send({ ...ann, text: words, ...more })).result();
      return model.requests.at(-1);
    };
    for (const _ of [1, 2, 3]) expect(filesOf(await turn('Again.'))).toHaveLength(3);
    const late = await turn('List.');
    expect(filesOf(late)).toEqual([]);
    expect(late.text).toContain(`file3=${sha256(photos[2].data)}`);
    expect((await turn('List.', { principal: { id: 'bob' } })).text).not.toContain('file1');
  });

  test('at a URL is fetched once through the guard, and makes a write need approval', async () => {
    const photo = image();
    const asked = [];
    const closed = await site((request, response) => response.end(String(asked.push(`closed${request.url}`))));
    const open = await site(({ url }, response) => {
      asked.push(url);
      if (url === '/away') response.writeHead(302, { location: `${closed}/a.png?sig=private` }).end();
      else response.end(url === '/big' ? Buffer.alloc(32_000_001) : photo.data);
    });
    const text = (request) => (hasResults(request) ? 'Done.' : call('refund'));
    const agent = { tools: [writeSpy('refund')], attachments: { allowPrivate: [open] } };
    const { ynuo, model, run } = await desk({ text }, agent);
    const at = (url) => ({ mode: 'react', attachments: [{ mediaType: 'image/jpeg', url }] });
    const task = await ynuo.start({ goal: 'Refund.', ...at(`${open}/a.png`) });
    await task.approve((await nextWait(task)).id);
    await task.result();
    expect(model.requests.map(filesOf)).toEqual([[urlOf(photo)], [urlOf(photo)]]);
    expect((await run({ mode: 'react', attachments: [photo] })).status).toBe('done');

    const { reason } = await run(at(`${open}/away`));
    expect(reason).toMatchObject({
      code: 'attachment_unavailable',
      message: expect.stringContaining('private address'),
    });
    expect(reason.message).not.toContain('sig=');
    expect((await run(at(`${open}/big`))).reason.message).toContain('larger than 32 MB');
    expect(asked).toEqual(['/a.png', '/away', '/big']);
  });

  test('that is a long text can be searched to its end, and a rerun still has it', async () => {
    const search = call('read_result', { handle: 'file1', search: 'needle' });
    const look = spy('look', { run: (_, { attachments }) => attachments.map(({ name }) => name) });
    const { ynuo, model } = await desk(
      { text: (request) => (hasResults(request) ? 'Found.' : search) },
      { tools: [look] },
    );
    const data = Buffer.from(`${'A line of the log, with nothing in it.\n'.repeat(48_000)}needle 4711`);
    const steps = [
      { id: 'find', instruction: 'Find it.' },
      { id: 'names', tool: 'look' },
    ];
    const attachments = [{ mediaType: 'text/plain', data, name: 'app.log' }];
    const task = await ynuo.start({ plan: { steps, output: '{{steps.names}}' }, attachments });
    await task.result();
    expect(model.requests.map(({ text }) => text.includes('needle 4711'))).toEqual([false, true]);
    expect((await (await task.rerun({ from: 'names' })).result()).output).toEqual(['app.log']);
  });

  test('from the public in mid-task makes a write need approval', async () => {
    const answering = gate();
    const text = (request) => answering.opened.then(() => (filesOf(request).length > 0 ? call('refund') : 'Hello.'));
    const refund = writeSpy('refund');
    const { ynuo } = await desk({ text }, { tools: [refund] });
    const task = await ynuo.send({ ...ann, text: 'Hello.' });
    await ynuo.send({ ...ann, text: 'See this.', untrusted: true, attachments: [image()] });
    answering.open();
    expect((await nextWait(task)).message).toContain('untrusted content');
    expect(refund.calls).toEqual([]);
    await task.abort();
  });

  test("that the model can't take fails with cause and remedy", async () => {
    const replies = { text: (request) => (filesOf(request).length > 0 ? noImages : 'Fine.') };
    const { run } = await desk(replies);
    expect((await run({ mode: 'direct', attachments: [image()] })).reason).toMatchObject({
      code: 'model_refused_attachment',
      message: expect.stringContaining('use a model that takes images'),
    });
    const sound = { mediaType: 'audio/wav', data: randomBytes(9) };
    expect((await run({ attachments: [sound] })).reason.code).toBe('unsupported_attachment');
    const blind = await desk(replies, {}, { attachments: [] });
    expect((await blind.run({ mode: 'direct', attachments: [image()] })).output).toBe('Fine.');
    expect(blind.model.requests[0].text).toContain("You can't see file1");
  });

  test.each([
    [[{ mediaType: 'text/plain', data: 'Hello, world!' }], /Buffer\.from/],
    [[{ data: png() }], /lacks "mediaType"/],
    [[{ ...image(), url: 'https://example.com/a' }], /not both/],
    [[{ mediaType: 'text/plain', url: 'file:///a.txt' }], /http, https or data/],
    [[{ mediaType: 'image/png', sha256: 'a'.repeat(64), size: 1 }], /unknown key "sha256"/],
    [[image(Buffer.alloc(32_000_001))], /limit is 32 MB/],
    [Array(4).fill(image(Buffer.alloc(26_000_000))), /limit is 100 MB/],
    [Array(21).fill(image()), /limit is 20/],
  ])('that is malformed or too large is refused by the client (%#)', (attachments, message) => {
    expect(() => checkAttachments(attachments)).toThrow(message);
  });
});

test('an upload belongs to one request, is pruned with its task, and is removed when abandoned', async () => {
  const agent = defineAgent({ name: 'a' });
  const task = await taskContextFor(agent, { session: 'chat', principal: { id: 'ann' } });
  const { store, runtime, record } = task;
  const bobs = await taskContextFor(agent, { session: 'chat', principal: { id: 'bob' } }, store);
  const data = png();
  const refs = [{ mediaType: 'image/png', sha256: sha256(data), size: data.length }];
  for (const id of ['m1', 'abandoned']) {
    const address = addressOfSession('ann', 'chat', id);
    await uploadPiece(runtime, { address, sha256: sha256(data), offset: 0, data: data.toString('base64') });
  }
  const arrival = { messageId: 'm1', known: [] };
  await expect(receiveAttachments(bobs, refs, arrival)).rejects.toMatchObject({ code: 'attachment_missing' });
  const received = await receiveAttachments(task, refs, arrival);
  await store.files.keep(record.root, [received[0].ref]);
  expect(await receiveAttachments(task, refs, arrival)).toEqual(received);

  const rows = () => store.db.selectFrom('artifacts').select('root').execute();
  await store.files.removeAbandoned();
  expect(await rows()).toHaveLength(2);
  await store.files.removeAbandoned(Date.now() + 25 * 3_600_000);
  expect(await rows()).toEqual([{ root: record.root }]);
  await removeTree(store.db, record.root, Date.now() + 1);
  expect(await rows()).toEqual([]);
});

test("a tool's and an MCP server's image reach the next turn, and a model that refuses them gets the stub", async () => {
  const [own, served] = [image(), image()];
  const shot = spy('shot', { run: async (_, context) => ({ page: await context.saveImage({ data: own.data }) }) });
  const source = mcpTools(fixture());
  onTestFinished(() => source.close());
  const [mcp] = await source.load();
  const reply = { content: [{ type: 'image', mimeType: 'image/png', data: served.data.toString('base64') }] };
  let isBlind = false;
  const text = (request) => {
    if (!hasResults(request)) return { toolCalls: [{ name: 'shot' }, { name: mcp.name, args: { reply } }] };
    return isBlind && filesOf(request).length > 0 ? { status: 422, body: 'Bad request.' } : 'Done.';
  };
  const { model, run } = await desk({ text }, { tools: [shot, mcp] });
  await run({ mode: 'react' });
  expect(filesOf(model.requests.at(-1))).toEqual([urlOf(own), urlOf(served)]);
  isBlind = true;
  expect((await run({ mode: 'react' })).output).toBe('Done.');
  expect(model.requests.at(-1).body.messages.at(-1)).toMatchObject({
    role: 'tool',
    content: expect.stringContaining('image-'),
  });
});

test('the Responses API gets files in its own form, and their bytes count as no words', async () => {
  let body = {};
  const origin = await site(async (request, response) => {
    body = await json(request);
    const output = [{ type: 'message', content: [{ type: 'output_text', text: 'Seen.' }] }];
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ status: 'completed', output }));
  });
  const data = png(90_000).toString('base64');
  const files = ['image/png', 'application/pdf'].map((mediaType, n) => ({
    id: `file${n}`,
    tokens: 100,
    content: { mediaType, data },
  }));
  const config = { name: 'm', baseURL: `${origin}/v1`, api: 'responses' };
  const { usage } = await complete(config, { messages: [{ role: 'user', content: 'Look.', files }] });
  expect(body.input[0].content.filter(({ type }) => type !== 'input_text')).toEqual([
    { type: 'input_image', image_url: `data:image/png;base64,${data}`, detail: 'auto' },
    { type: 'input_file', filename: 'file1.pdf', file_data: `data:application/pdf;base64,${data}` },
  ]);
  expect(usage.input).toBeLessThan(300);
});

describe('a text file', () => {
  const japanese = Buffer.from([0x89, 0xbf, 0x8a, 0x69]);
  const start = async (file) => {
    const { ynuo, model } = await desk({ text: 'Seen.' });
    const task = await ynuo.start({
      agent: 'a',
      goal: 'Read it.',
      mode: 'direct',
      attachments: [{ name: 'prices.csv', ...file }],
    });
    return { reason: (await task.result()).reason, text: model.requests[0]?.text };
  };

  test.each([
    ['that names its encoding', 'text/csv; charset=shift_jis', japanese],
    ['with a byte order mark', 'text/csv', Buffer.from('\ufeff価格', 'utf16le')],
    ['with the type that Windows gives it', 'application/vnd.ms-excel', Buffer.from('\ufeff価格')],
  ])('%s is shown', async (_, mediaType, data) => {
    expect((await start({ mediaType, data })).text).toContain('\n価格\n');
  });

  test.each([[japanese], [Buffer.from([...Buffer.from('é,1'), 0xff])], [Buffer.from('a,1', 'utf16le')]])(
    'that would be garbled is refused (%#)',
    async (data) => {
      expect((await start({ mediaType: 'text/csv', data })).reason.message).toContain('"prices.csv" is not UTF-8');
    },
  );
});
