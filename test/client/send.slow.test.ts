import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { connect, eventually } from '../support/harness.js';
import { gate } from '../support/tools.js';
import { spawnWorker } from '../support/worker-process.js';

const message = { session: 's', principal: { id: 'ann' }, text: 'Hello' };

test("a worker that pauses at its queue's first message with a principal is not taken for missing", async () => {
  const { ynuo, address, home, taskQueue } = await connect();
  const { pid } = await spawnWorker({ config: resolve('test/workers/busy.config.mjs'), address, home, taskQueue });
  await ynuo.messages({ session: 'earlier' });
  process.kill(pid, 'SIGSTOP');
  const sent = Promise.allSettled(['a', 'b', 'c'].map((session) => ynuo.send({ ...message, session })));
  await sleep(2_800);
  process.kill(pid, 'SIGCONT');
  expect((await sent).map(({ reason }) => reason?.code)).toEqual([undefined, undefined, undefined]);
});

test('a message is refused only if no worker has begun to take it, and then never arrives', async () => {
  const { ynuo, temporal, startWorker } = await connect();
  await expect(ynuo.send({ ...message, text: 'Refused' })).rejects.toMatchObject({ code: 'no_worker' });

  const { open, opened } = gate();
  let begun = 0;
  const execute = (input, next) => {
    begun += 1;
    return opened.then(() => next(input));
  };
  const activity = [({ info }) => (info.activityType === 'ynuo.routeMessage' ? { inbound: { execute } } : {})];
  const model = await scriptedModel(() => 'Hi.');
  onTestFinished(model.close);
  const agent = defineAgent({ name: 'a', model: { name: 'scripted', baseURL: model.url } });
  await startWorker(agent, { workerOptions: { interceptors: { activity } } });
  // As after a restart of the server, once the worker has the message.
  const noPollers = () => eventually(() => begun > 0).then(() => ({ pollers: [] }));
  vi.spyOn(temporal.workflowService, 'describeTaskQueue').mockImplementation(noPollers);
  const sent = ynuo.send({ ...message, mode: 'direct' });
  await Promise.race([sent, eventually(() => begun === 2)]).finally(open);
  vi.restoreAllMocks();
  await (await sent).result();
  expect((await ynuo.messages({ session: 's', principal: message.principal })).map(({ text }) => text)).toEqual([
    'Hello',
    'Hi.',
  ]);
});
