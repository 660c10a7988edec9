import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { z } from 'zod';
import { LearnedTemplates } from '../../../src/platform/store/memory/learned-templates.js';
import { Notes } from '../../../src/platform/store/memory/notes.js';
import { ynuo as command, opened } from '../../platform/store/support.js';
import { chain, eventsOf, eventually, historiesOf, modelByRole, nextWait, serve } from '../../support/harness.js';
import { hasPostgres, usePostgres } from '../../support/postgres.js';
import { startTemporal } from '../../support/temporal-server.js';
import { spy, writeSpy } from '../../support/tools.js';
import { dumpOf, runsOf } from './support.js';

const postgres = usePostgres();

/** Twice three letters long, so that a repeated one can be found in base64 too. */
const [erased, kept] = ['zebrak', 'yakkuz'];
const traces = (marker) => new RegExp(`${marker}|${Buffer.from(marker).toString('base64')}`);
const fileOf = (marker) => [{ mediaType: 'text/plain', name: `${marker}.txt`, data: Buffer.from(marker.repeat(9)) }];

async function desk(databaseUrl) {
  const server = await startTemporal({ settings: ['limit.historyCount.suggestContinueAsNew=80'] });
  onTestFinished(server.stop);
  const model = await modelByRole({
    text: () => ({ text: 'Noted.', usage: { input: 100, output: 10 } }),
    plan: () => ({ code: ['a = echo({})'] }),
  });
  const tools = [spy('echo'), writeSpy('pay')];
  const clerk = defineAgent({ name: 'clerk', model: model.config, tools });
  const strict = defineAgent({ name: 'strict', input: z.object({ count: z.number() }), redact: { personal: true } });
  const boss = defineAgent({
    name: 'boss',
    tools,
    team: [clerk],
    redact: { personal: true },
    onEnd: () => {},
    model: { ...model.config, prices: { input: 2, output: 8 } },
  });
  const setting = await serve([boss, strict], { address: server.address, databaseUrl });
  const { home, address, taskQueue } = setting;
  const env = { YNUO_HOME: home, YNUO_DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: address };
  const cli = (name, ...words) =>
    command(env, name, ...(name === 'erase' ? ['--task-queue', taskQueue] : []), ...words);
  return { ...setting, model, cli, store: await opened(home, databaseUrl) };
}

/** Leaves the marker wherever a principal's data can be. */
async function liveAs({ ynuo, temporal, taskQueue, store }, marker) {
  const principal = { id: `${marker}'s` };
  const session = { agent: 'boss', principal, session: `chat-${marker}` };
  const text = `I am ${marker}@example.com`;
  await (await ynuo.send({ ...session, text, mode: 'direct', attachments: fileOf(marker) })).result();
  await ynuo.messages(session);
  await ynuo.usage({ principal: principal.id });

  const plan = chain(
    { id: 'pay', tool: 'pay', args: { [marker]: text.repeat(200) } },
    { id: 'many', tool: 'echo', args: { marker }, forEach: [1, 2, 3, 4, 5, 6] },
    { id: 'order', agent: 'clerk', mode: 'direct', instruction: `Greet ${marker}.` },
    { id: 'job', wait: { event: 'done' } },
  );
  const long = await ynuo.start({ agent: 'boss', principal, plan, context: { marker }, labels: { marker } });
  await eventually(async () => (await long.status()).steps.length > 0);
  await long.pause();
  await long.resume();
  await long.emit('done', text);
  expect(await long.result({ unmask: true })).toMatchObject({ status: 'done', output: text });
  expect((await historiesOf(temporal, long.id)).length).toBeGreaterThan(1);
  await eventsOf(long);
  // As a client of 0.1.0 reads, with no memo.
  const read = ['followLogs', { cursors: [{ taskId: long.id, after: 0, text: false }], waitFor: 0 }];
  await temporal.workflow.execute('ynuoServe', { workflowId: `ynuo-read:${long.id}`, taskQueue, args: read });

  const refused = await ynuo.start({ agent: 'strict', principal, goal: text, inputs: { count: text, token: text } });
  expect((await refused.result()).status).toBe('failed');
  // Its upload stays in the store, with no task to own it.
  await expect(ynuo.start({ id: long.id, principal, goal: text, attachments: fileOf(marker) })).rejects.toThrow('ID');
  const asking = chain({ id: 'ask', wait: { question: `${marker}?` } });
  const terminated = await ynuo.start({ agent: 'boss', principal, plan: asking });
  await nextWait(terminated);
  await temporal.workflow.getHandle(terminated.id).terminate();

  const owner = { agent: 'clerk', principal: principal.id };
  await new Notes(store).put(owner, 1, [{ kind: 'preference', subject: 'name', text: marker }]);
  const [note] = await new Notes(store).list(owner, ['preference']);
  await store.vectors.put('embedder', [{ note: note.id, passages: marker, vectors: [Float32Array.of(1, 0)] }]);
  await new LearnedTemplates(store).put(owner, 1, { pattern: [marker], plan: asking });
  return { principal, session, long };
}

describe.for(['SQLite', 'Postgres'])('on %s', (database) => {
  const it = test.skipIf(database === 'Postgres' && !hasPostgres);
  const createDatabase = () => (database === 'Postgres' ? postgres.createDatabase() : undefined);

  it('erase leaves no trace of one principal and all of another, even if it is cut off', async () => {
    const setting = await desk(await createDatabase());
    const { ynuo, temporal, taskQueue, store, home, model, cli } = setting;
    const other = await liveAs(setting, kept);
    const settledRuns = async () => {
      await eventually(async () => (await temporal.workflow.count("ExecutionStatus = 'Running'")).count === 0);
      return runsOf(temporal);
    };
    const [dumpBefore, runsBefore] = [await dumpOf(store), await settledRuns()];
    const { principal, session } = await liveAs(setting, erased);
    // The history of this read has their entries, though its input names nobody.
    const storeless = await createClient({ client: temporal, taskQueue });
    for await (const entry of storeless.audit({ labels: { marker: erased } }))
      expect(entry.principal).toBe(principal.id);
    const filled = Object.entries(await dumpOf(store)).filter(
      ([table, rows]) => rows.length > dumpBefore[table].length,
    );
    expect(Object.keys(dumpBefore).filter((table) => !filled.some(([name]) => name === table))).toEqual([
      'cap_totals',
      'halts',
      'model_loads',
      'pruned_tasks',
      'rehearsed_shares',
      'reservations',
      'store',
      'waiters',
    ]);

    // Each try gets one step further than the one before, and then loses its connection.
    for (const step of ['eraseTasks', 'eraseRemainder']) {
      let calls = 0;
      const startWithDetails = (input, next) => {
        const [name, { roots }] = input.options.args;
        if (name === step && (!roots || ++calls === 2)) throw new Error('The client died.');
        return next(input);
      };
      const client = new Client({
        connection: temporal.connection,
        interceptors: { workflow: [{ startWithDetails }] },
      });
      const dying = await createClient({ client, taskQueue });
      await expect(dying.erase({ principal: principal.id })).rejects.toThrow('The client died.');
    }
    expect(await ynuo.erase({ principal: principal.id })).toMatchObject({ notes: 1, templates: 1, unreached: [] });

    // Its own row counts the erasures.
    expect(await dumpOf(store)).toEqual({ ...dumpBefore, store: expect.anything(), model_loads: expect.anything() });
    const runs = await settledRuns();
    expect(runs.map(({ runId }) => runId).sort()).toEqual(runsBefore.map(({ runId }) => runId).sort());
    const files = readdirSync(home).map((file) => readFileSync(join(home, file), 'latin1'));
    const everything = [JSON.stringify(dumpBefore), ...runs.map(({ text }) => text), ...files].join();
    expect([traces(erased).test(everything), traces(kept).test(everything)]).toEqual([false, true]);
    expect(await ynuo.messages(session)).toEqual([]);
    expect(await ynuo.messages(other.session)).toHaveLength(2);

    // The planner is no longer told of the fields that only their results had.
    await (await ynuo.start({ agent: 'boss', principal, goal: 'Greet me', mode: 'plan' })).result();
    expect(model.asked.plan[0].text).not.toContain(erased);

    // The command is slow to start, and runs the same statements.
    if (database === 'Postgres') return;
    const { status, stdout } = await cli('erase', '--principal', other.principal.id, '--json');
    expect([status, JSON.parse(stdout)]).toMatchObject([0, { tasks: 3, unreached: [] }]);
    const left = JSON.stringify([await dumpOf(store), await settledRuns()]);
    expect(traces(kept).test(left)).toBe(false);
  });

  it('sums and live conversations survive prune, and erase finds what it left', async () => {
    const { ynuo, temporal, taskQueue, store, model, cli } = await desk(await createDatabase());
    const principal = { id: erased };
    const say = async (session, text, attachments = undefined) =>
      (await ynuo.send({ agent: 'boss', principal, session, text, mode: 'direct', attachments })).result();
    await say('live', 'Write to ann@example.com', fileOf(erased));
    await say('idle', `Goodbye from ${kept}`);
    const plan = chain({ id: 'order', agent: 'clerk', mode: 'direct', instruction: 'Greet.' });
    const team = await (await ynuo.start({ agent: 'boss', principal: { id: 'bob' }, plan })).result();
    expect(await ynuo.usage({ principal: 'bob' })).toEqual({ tasks: 1, ...team.usage });
    const since = new Date();
    const asking = chain({ id: 'ask', wait: { question: 'Go?' } });
    const open = await ynuo.start({ agent: 'boss', principal, session: 'live', plan: asking });
    const { id } = await nextWait(open);
    await store.db.updateTable('decisions').set({ cached_input_tokens: 40 }).execute();

    expect(JSON.parse((await cli('prune', '--older-than', '0s', '--json')).stdout).removed).toHaveLength(3);
    const two = {
      modelCalls: 2,
      inputTokens: 200,
      cachedInputTokens: 80,
      outputTokens: 20,
      cost: expect.closeTo(56e-5, 9),
    };
    expect(await ynuo.usage({ principal: erased })).toEqual({ tasks: 3, ...two });
    expect(await ynuo.usage({ until: since, agent: 'boss' })).toMatchObject({ tasks: 3, modelCalls: 3 });
    expect(await ynuo.usage({ since })).toMatchObject({ tasks: 1, modelCalls: 0 });
    if (database === 'SQLite')
      expect((await cli('usage', '--since', '1d')).stdout).toMatch(
        /^zebrak +boss +3 +2 +200 +80 +20 +0.0006\nTOTAL +4 /m,
      );
    expect(JSON.stringify(await dumpOf(store))).not.toContain(kept);

    await open.answer(id, 'Yes');
    await open.result();
    await say('live', 'What did I send?');
    expect(model.requests.at(-1).text).toContain('Asked: Write to [EMAIL_1]');
    expect(model.requests.at(-1).text).toContain(erased.repeat(9));
    expect((await ynuo.messages({ agent: 'boss', principal, session: 'live' }))[0].text).toBe('Write to [EMAIL_1]');

    const { record } = await store.tasks.find(open.id);
    await store.tasks.put({ ...record, key: 'far', root: 'far', taskId: 'far', namespace: 'other' });
    const args = [{ principal, goal: 'Wait' }];
    await temporal.workflow.start('agentTask', { workflowId: 'elsewhere', taskQueue: `${taskQueue}-2`, args });
    await eventually(async () => (await temporal.workflow.count("WorkflowId = 'elsewhere'")).count);
    const { tasks, unreached } = await ynuo.erase({ principal: erased });
    expect([tasks, unreached.map(({ code }) => code)]).toEqual([2, ['other_namespace', 'other_queue']]);
    const marked = (await runsOf(temporal)).filter(({ text }) => traces(erased).test(text));
    expect(marked).toMatchObject([{ workflowId: 'elsewhere' }]);
    const rows = Object.values(await dumpOf(store)).flat();
    expect(rows.filter((row) => traces(erased).test(row) || row.includes('ann@'))).toEqual([
      expect.stringContaining('"key":"far"'),
    ]);
    expect(await ynuo.usage({ principal: 'bob' })).toMatchObject({ tasks: 1, modelCalls: 1 });
  });
});
