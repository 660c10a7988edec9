// Many tasks or many people at once. The client is in this process, and the workers are in others.
import { join } from 'node:path';
import { createClient } from 'ynuo/client';
import { atMost, median, under, units } from '../support/figures.mjs';
import { newTask } from '../support/rig.mjs';
import { planOf } from '../ynuo/plan.mjs';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const count = (figure, ynuo, target) => ({ figure, values: { ynuo }, unit: units.count, target });

async function withClient({ address, folder }, work) {
  const client = await createClient({ address, taskQueue: 'ynuo', home: join(folder, 'ynuo') });
  return work(client).finally(() => client.close());
}

async function startMany(client, total, request) {
  const tasks = [];
  while (tasks.length < total) {
    const start = () =>
      client.start({ plan: planOf(newTask({ length: request.length })), principal: request.principal });
    tasks.push(...(await Promise.all(times(Math.min(20, total - tasks.length), start))));
  }
  return tasks;
}

async function firstWaits(client, wanted) {
  const waits = [];
  for await (const wait of client.waiting()) if (waits.push(wait) === wanted) break;
  return waits;
}

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

const approvals = {
  title: '1,000 tasks that wait for an approval, on one worker',
  contenders: ['ynuo'],
  repeats: 1,
  async measure(rig, { tiny }) {
    const [open, listed, approved] = tiny ? [10, 2, 5] : [1_000, 50, 500];
    const worker = await rig.spawn('ynuo', { effect: 'write', approval: true });
    return withClient(rig, async (client) => {
      await startMany(client, open, { length: 1 });
      let waits = [];
      for (const giveUpAt = Date.now() + 300_000; waits.length < open; ) {
        if (Date.now() > giveUpAt) throw new Error(`Only ${waits.length} tasks came to wait.`);
        await new Promise((resolve) => setTimeout(resolve, 2_000));
        waits = await firstWaits(client, open);
      }
      const listings = [];
      while (listings.length < 5) listings.push(await timed(() => firstWaits(client, listed)));
      const approve = async ({ rootTaskId, id }) => {
        await client.task(rootTaskId).approve(id);
        await client.task(rootTaskId).result();
      };
      const outcomes = await Promise.allSettled(waits.slice(0, approved).map(approve));
      const refused = outcomes.filter(({ status }) => status === 'rejected');
      for (const message of new Set(refused.map(({ reason }) => reason.message))) console.error(message);
      const { calls } = await worker.ask('run', []);
      if (calls.length !== approved - refused.length) throw new Error(`${calls.length} calls were made.`);
      const ms = median(listings);
      return [
        {
          figure: 'Time to list the first 50 (median of 5)',
          values: { ynuo: ms },
          unit: units.ms,
          target: under(1_000, ms, units.seconds),
        },
        count('Approvals refused, of 500 sent at once', refused.length, atMost(0, refused.length)),
      ];
    });
  },
};

const fairness = {
  title: 'A task of 3 steps behind 1,000 queued ones of a principal',
  contenders: ['ynuo'],
  repeats: 1,
  measure: (rig, { tiny }) =>
    withClient(rig, async (client) => {
      await startMany(client, tiny ? 10 : 1_000, { length: 3, principal: { id: 'busy' } });
      await rig.spawn('ynuo');
      const timeFor = (id) =>
        timed(async () => (await startMany(client, 1, { length: 3, principal: { id } }))[0].result());
      const [other, same] = await Promise.all([timeFor('other'), timeFor('busy')]);
      return [
        { figure: 'Time, for the same principal', values: { ynuo: same }, unit: units.seconds },
        {
          figure: 'Time, for another',
          values: { ynuo: other },
          unit: units.seconds,
          ratio: [same / other, 'times as fast'],
        },
      ];
    }),
};

const liveness = {
  title: '200 tasks of 5 writes of 1 s at once, on two live workers',
  contenders: ['ynuo'],
  repeats: 1,
  measure: (rig, { tiny }) =>
    withClient(rig, async (client) => {
      const rows = [];
      const total = tiny ? 2 : 200;
      for (const liveness of [undefined, '1s']) {
        // Apart, since a worker on the same machine is given longer.
        const spawn = () => rig.spawn('ynuo', { effect: 'write', liveness, isApart: true });
        const workers = [await spawn(), await spawn()];
        for (const worker of workers) await worker.ask('setTool', { toolMs: 1_000 });
        await Promise.all((await startMany(client, total, { length: 5 })).map((task) => task.result()));
        const made = await Promise.all(workers.map(async (worker) => (await worker.ask('run', [])).calls.length));
        rows.push(
          count(
            `Writes sent twice, with ${liveness ? `a liveness of ${liveness}` : 'default settings'}`,
            made[0] + made[1] - total * 5,
          ),
        );
        await Promise.all(workers.map((worker) => worker.kill()));
      }
      return rows;
    }),
};

export const crowds = { approvals, fairness, liveness };
