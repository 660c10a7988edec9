import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { erasureIn } from '../../src/agent/tenants/erase-stored.js';
import { createRedactor } from '../../src/platform/redaction/redactor.js';
import { Notes } from '../../src/platform/store/memory/notes.js';
import { usageByOwner } from '../../src/platform/store/tasks/decisions.js';
import { recordOf } from '../../src/record/open-record.js';
import { dumpOf } from '../client/tenants/support.js';
import { emptyHome, opened, ynuo } from '../platform/store/support.js';
import { serve } from '../support/harness.js';
import { query } from '../support/postgres.js';
import { recorded, recordings } from './recordings.js';
import { address, invoice, shop, who } from './shop.js';

async function restore(name, createDatabase) {
  const home = emptyHome();
  if (name.endsWith('.db')) {
    writeFileSync(join(home, 'ynuo.db'), recorded(name));
    return { home, env: { YNUO_HOME: home } };
  }
  const databaseUrl = await createDatabase();
  await query(databaseUrl, recorded(name).toString());
  return { home, databaseUrl, env: { YNUO_DATABASE_URL: databaseUrl } };
}

/** Opens each recorded store whose name ends so: `.db` for SQLite, or `.sql` for Postgres, with `createDatabase`. */
export function testRecordedStores(ending, createDatabase = undefined) {
  describe.each(recordings('stores').filter((name) => name.endsWith(ending)))('%s', (name) => {
    test('has its tasks, ledger, log, large values and placeholders', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const store = await opened(home, databaseUrl);
      const [learned, undone, open] = await Promise.all(
        ['learned', 'undone', 'open'].map((id) => store.tasks.find(id)),
      );
      expect(learned).toMatchObject({ record: { goal: 'Look up order 1042' }, snapshot: { steps: [{}] } });
      expect(await store.decisions.usage(learned.record.root, '')).toMatchObject({ modelCalls: 2 });
      expect(await store.ledger.list(undone.record.root, '', ['write'])).toMatchObject([{ state: 'undone' }]);

      const { root } = open.record;
      const [read, write] = await store.ledger.list(root, '', ['read', 'write']);
      expect([open.snapshot, write.tool, write.state]).toEqual([undefined, 'book', 'done']);
      const masked = await store.artifacts.load(read.output);
      expect(masked).not.toContain(address);
      expect(await createRedactor(store, root, { personal: true }).restore(masked)).toBe(invoice);
      expect((await store.events.read(root)).findLast(({ type }) => type === 'state').message).toMatch(/waiting_input/);
    });

    test('marks for handover only the tasks that an earlier release left open', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const { db } = await opened(home, databaseUrl);
      const marked = await db.selectFrom('tasks').select('task_id').where('handover', '=', 1).execute();
      expect(marked).toEqual(/format-[12]\./.test(name) ? [{ task_id: 'open' }] : []);
    });

    test('has no row left in an earlier shape', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const { tasks, secrets, turns } = await dumpOf(await opened(home, databaseUrl));
      expect([...tasks, ...secrets].join()).not.toMatch(/"(owner|principal|class|details)":null/);
      expect(turns.map((row) => JSON.parse(JSON.parse(row).summary).lines.length)).not.toContain(0);
    });

    test('gives the state and result of its tasks, which Temporal no longer has', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const { read } = recordOf(await opened(home, databaseUrl), home);
      expect(await read('readResult', { taskId: 'learned' })).toMatchObject({
        status: 'done',
        steps: [{ status: 'completed' }],
        usage: { modelCalls: 2 },
      });
      const undone = await read('readResult', { taskId: 'undone' });
      expect(undone).toMatchObject({ reason: { message: expect.any(String) }, effects: [{ status: 'undone' }] });
      const { status } = await read('readStatus', { taskId: 'open' });
      expect([status.state, status.steps.at(-1).status]).toEqual(['waiting_input', 'waiting']);
      const place = { namespace: (await read('findTask', { taskId: 'open' })).namespace };
      const listed = await read('listTasks', { ...place, limit: 9 });
      const endings = Object.fromEntries(listed.map(({ taskId, ending }) => [taskId, ending?.status]));
      const done = { learned: 'done', stated: 'done', recalled: 'done' };
      expect(endings).toStrictEqual({ ...done, undone: undone.status, open: undefined });
      expect(await read('listTasks', { ...place, principal: who.principal.id, limit: 9 })).toHaveLength(3);
      expect(await read('listAsking', place)).toMatchObject([{ taskId: 'open' }]);
      const { tasks } = await read('searchTasks', { ...place, search: 'LEARNED 1042', limit: 9 });
      expect(tasks).toMatchObject([{ taskId: 'learned', title: 'Look up order 1042', state: 'done' }]);
    });

    test('shows every context the notes that an earlier release kept without a principal', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const notes = await new Notes(await opened(home, databaseUrl)).list({ agent: 'shop', context: 'any' }, [
        'lesson',
      ]);
      expect(notes).toHaveLength(/format-[12]\./.test(name) ? 1 : 0);
    });

    test('finds its calls and its verdicts by tool, and traces a call', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const { read } = recordOf(await opened(home, databaseUrl), home);
      const entriesOf = async (tool) => (await read('readAudit', { tool, after: 0 })).entries;
      expect(await entriesOf('refund')).toMatchObject([{ type: 'rejected', taskId: 'undone', tool: 'refund' }]);
      const [{ data }] = await entriesOf('get_order');
      expect(await read('traceCall', { requestId: data.requestId })).toMatchObject({
        request: { goal: 'Look up order 1042' },
        decision: { role: 'planner' },
      });
    });

    // Formats 1 and 2 had none.
    if (!/format-[12]\./.test(name))
      test('has its keys, caps, halts and labels', async () => {
        const { home, databaseUrl } = await restore(name, createDatabase);
        const { ynuo: client } = await serve((await shop()).agent, { home, databaseUrl });
        expect((await client.reservations({ tool: 'book', key: 'seat 12' })).writes).toMatchObject([
          { taskId: 'open' },
        ]);
        expect((await client.reservations()).caps).toMatchObject([{ name: 'seats', used: 1 }]);
        expect(await client.halts()).toMatchObject([{ tool: 'book' }]);
        const labelled = new Set();
        for await (const { taskId } of client.audit({ labels: { invoice: 'INV-7' } })) labelled.add(taskId);
        expect([...labelled]).toEqual(['open']);
      });

    test('has its vectors', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const store = await opened(home, databaseUrl);
      const { note, model } = await store.db.selectFrom('note_vectors').select(['note', 'model']).executeTakeFirst();
      const owner = { agent: 'shop', principal: who.principal.id };
      const cosines = await store.vectors.compare(owner, model, [Float32Array.of(0.8, 0.6)]);
      expect(cosines.get(note)[0]).toBeCloseTo(0.96);
    });

    test('can be read by the commands', async () => {
      const { env } = await restore(name, createDatabase);
      const [audit, notes, templates] = await Promise.all([
        ynuo(env, 'audit', 'undone'),
        ynuo(env, 'memory', 'list', '--json'),
        ynuo(env, 'templates', 'list', '--json'),
      ]);
      const effects = audit.stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
        .filter(({ type }) => type === 'tool_call' || type === 'tool_result')
        .map(({ data }) => data.effect);
      expect(effects).toEqual(['read', 'read', 'write', 'write', 'undo', 'undo']);
      expect(JSON.parse(notes.stdout)).toMatchObject([
        { kind: 'lesson' },
        { kind: 'preference', principal: who.principal.id },
      ]);
      expect(JSON.parse(templates.stdout)).toContainEqual(expect.objectContaining({ goal: 'look up order <id>' }));
    });

    test("has its principal's usage, and can erase them", async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const store = await opened(home, databaseUrl);
      const principal = who.principal.id;
      const { length: modelCalls } = await store.db.selectFrom('decisions').select('key').execute();
      expect(await usageByOwner(store.db, { principal })).toMatchObject([{ agent: 'shop', tasks: 3, modelCalls }]);
      const erasure = erasureIn({ store, agents: new Map() });
      const roots = (await erasure.listStoredTasks({ principal })).map(({ root }) => root);
      await erasure.eraseTasks({ principal, roots });
      await erasure.eraseRemainder({ principal, namespace: 'default' });
      expect(JSON.stringify(await dumpOf(store))).not.toMatch(/customer-7|\b1042\b/);
      expect(await usageByOwner(store.db, {})).toMatchObject([{ agent: 'shop', tasks: 2 }]);
    });

    test('gives new tasks its templates, sessions and notes', async () => {
      const { home, databaseUrl } = await restore(name, createDatabase);
      const { agent, model } = await shop();
      const { ynuo: client } = await serve(agent, { home, databaseUrl });
      const run = async (goal) => (await (await client.start({ goal, ...who })).result()).status;
      expect([await run('Look up order 2077'), model.asked.plan]).toEqual(['done', undefined]);
      await run('Now the same details for the order of March');
      expect(model.asked.plan[0].text).toContain('Asked: Look up order 1042');
      expect(model.asked.plan[0].text).toContain('The user said: I prefer short order details');
    });
  });
}
