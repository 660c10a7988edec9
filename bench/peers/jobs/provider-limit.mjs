// More tasks than a provider serves at once. The client is in this process, and the workers are in others.
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'ynuo/client';
import { atMost, units } from '../support/figures.mjs';
import { historyEvents } from '../support/sizes.mjs';

const capacity = 20;
const provider = { replyMs: 0, running: 0, refused: 0 };

async function answer() {
  if (provider.running >= capacity) {
    provider.refused += 1;
    return { refusal: { status: 429, headers: { 'retry-after': '1' } } };
  }
  provider.running += 1;
  provider.firstAt ??= performance.now();
  await sleep(provider.replyMs);
  provider.running -= 1;
  provider.lastAt = performance.now();
  return { text: 'Done.' };
}

async function retriesOf(address, id) {
  const events = await historyEvents(address, id);
  return events.reduce((sum, event) => sum + (event.activityTaskStartedEventAttributes?.attempt ?? 1) - 1, 0);
}

async function burst(client, total, replyMs) {
  Object.assign(provider, { replyMs, refused: 0, firstAt: undefined });
  const began = performance.now();
  const run = async () =>
    (await client.start({ agent: 'bench', goal: 'Say that you are done.', mode: 'direct' })).result();
  const results = await Promise.all(Array.from({ length: total }, run));
  return { results, ms: performance.now() - began };
}

const job = (workers) => ({
  title: `200 tasks at a provider that serves 20 at a time, each in 3 s, on ${workers === 1 ? 'one worker' : 'two workers'}`,
  contenders: ['ynuo'],
  repeats: 1,
  answer,
  async measure(rig, { tiny }) {
    const [total, replyMs] = tiny ? [25, 300] : [200, 3_000];
    for (let count = 0; count < workers; count += 1) await rig.spawn('ynuo');
    const client = await createClient({ address: rig.address, taskQueue: 'ynuo' });
    const { results, ms } = await burst(client, 10, 0)
      .then(() => burst(client, total, replyMs))
      .finally(() => client.close());
    const failed = results.filter(({ status }) => status !== 'done').length;
    let retries = 0;
    for (const { taskId } of results) retries += await retriesOf(rig.address, taskId);
    const ratio = ms / (Math.ceil(total / capacity) * replyMs);
    const count = (figure, ynuo, target) => ({ figure, values: { ynuo }, unit: units.count, target });
    return [
      count('Tasks that failed', failed, atMost(0, failed)),
      count('Requests that were refused', provider.refused),
      count('Retries of activities', retries),
      {
        figure: 'From the first request to the last reply',
        values: { ynuo: provider.lastAt - provider.firstAt },
        unit: units.seconds,
      },
      {
        figure: 'From the first start to the last result',
        values: { ynuo: ms },
        unit: units.seconds,
        ratio: [ratio, 'times the least'],
        target: atMost(1.3, ratio),
      },
    ];
  },
});

export const providerLimit = { 'provider-limit': job(1), 'provider-limit-two-workers': job(2) };
