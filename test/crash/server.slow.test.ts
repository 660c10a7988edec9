import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { describe, expect } from 'vitest';
import { createClient } from 'ynuo/client';
import { chain, eventsOf, eventually } from '../support/harness.js';
import { gate } from '../support/tools.js';
import { acrossOneCrash } from './one-crash.js';
import { auditOf, doomedOrder, effectsOf, order, plannedRead } from './plans.js';

const ordered = ['run reserve', 'run pay', 'run ship'];

describe('after SIGKILL of the server alone', () =>
  acrossOneCrash(['server'], {
    async 'a plan that came during the outage is not asked for again'({ start, crash }) {
      const id = randomUUID();
      const reply = ({ schemaName }, hold) =>
        schemaName === 'plan' ? hold().then(() => plannedRead('read')) : 'Looked.';
      const { task, asked } = await start({ id, goal: `Look at ${id}`, reply });
      await crash();
      expect(await task.result()).toMatchObject({ status: 'done', output: 'Looked.' });
      expect(asked()).toHaveLength(2);
    },

    async 'a write that ended during the outage is not sent again'({ start, crash }) {
      const { task, seen } = await start({ plan: order('write'), holdAt: 'run pay' });
      const [result] = await Promise.all([task.result(), crash()]);
      expect(result.status).toBe('done');
      expect(seen()).toEqual(ordered);
      expect(await auditOf(task, 'pay')).toEqual(['write 1 sent', 'write 1 ok']);
    },

    async 'an at-most-once write that outlasts the outage is sent once'({ start, crash }) {
      const slow = gate();
      const request = { plan: order('reconciled'), holdAt: 'run pay', until: slow.opened, lookup: 'happened' };
      const { task, seen } = await start(request);
      await crash();
      // A status without a warning comes from the worker, which has therefore found the new server.
      await eventually(async () => !(await task.status()).warning);
      slow.open();
      expect((await task.result()).status).toBe('done');
      expect(seen().filter((call) => call !== 'lookup pay')).toEqual(ordered);
    },

    async 'a timer that was running fires'({ start, crash }) {
      const plan = chain({ id: 'reserve', tool: 'write' }, { id: 'rest', wait: '4s' }, { id: 'ship', tool: 'write' });
      const justBefore = async () => {
        const started = await start({ plan });
        await eventually(async () => (await started.task.status()).steps[1]?.status === 'waiting');
        return started;
      };
      const { task, seen } = await crash({ justBefore });
      expect((await task.result()).status).toBe('done');
      expect(seen()).toEqual(['run reserve', 'run ship']);
    },

    async 'a rollback undoes each write once'({ start, crash }) {
      const { task, seen } = await start({ plan: doomedOrder('write'), holdAt: 'undo pay' });
      await crash();
      expect(effectsOf(await task.result())).toEqual({ reserve: 'undone', pay: 'undone', ship: 'undone' });
      expect(seen()).toEqual([...ordered, 'undo ship', 'undo pay', 'undo reserve']);
    },

    async "result() and events() outwait an outage that outlasts the connection's retries"({ start, crash, address }) {
      const { task } = await start({ plan: order('write'), holdAt: 'run pay' });
      const connection = await Connection.connect({ address, interceptors: [] });
      const impatient = (await createClient({ client: new Client({ connection }) })).task(task.id);
      const waits = [];
      const wait = () => void waits.push(Promise.allSettled([impatient.result(), eventsOf(impatient)]));
      wait();
      await crash({ whileDown: wait });
      const outcomes = await Promise.all(waits).finally(() => connection.close());
      const expected = [{ value: await task.result() }, { value: await eventsOf(task) }];
      expect(outcomes).toMatchObject([expected, expected]);
    },
  }));
