// Messages and streaming. The client is in this process and has the store, and the worker is in another.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { createClient } from 'ynuo/client';
import { alternate, atLeast, atMost, median, units } from '../support/figures.mjs';
import { kindOf, textOf } from '../support/replies.mjs';
import { historySizes } from '../support/sizes.mjs';
import { stepTimes } from './empty-step.mjs';

const firstWord = 'Hello';
const answerOf = (words) => firstWord + ' there'.repeat(words - 1);

/** Each word is one token, and so one piece. */
function answer(body) {
  const text = answerOf(Number([...textOf(body).matchAll(/Reply in (\d+) words/g)].at(-1)[1]));
  return { text: kindOf(body) === 'plan' ? JSON.stringify({ code: [], answer: text }) : text };
}

async function withClients({ address, folder }, count, work) {
  const options = { address, taskQueue: 'ynuo', home: join(folder, 'ynuo') };
  const clients = await Promise.all(Array.from({ length: count }, () => createClient(options)));
  try {
    return await work(clients);
  } finally {
    await Promise.all(clients.map((client) => client.close()));
  }
}

/** Sends one message, reads the stream to its end, and checks it. */
async function turn({ model }, client, { session = randomUUID(), words = 30, about = '', mode, ...pace }) {
  let sent;
  const onPiece = (piece, askedAt) => {
    if (piece?.includes(firstWord)) sent ??= { askedAt, at: performance.now() };
  };
  model.begin('ynuo', { ...pace, onPiece });
  const began = performance.now();
  const task = await client.send({ agent: 'bench', session, mode, text: `${about}Reply in ${words} words.` });
  let [text, receivedAt] = [''];
  for await (const part of task.stream()) {
    if (part.type !== 'text') continue;
    receivedAt ??= performance.now();
    text += part.text;
  }
  if (text !== answerOf(words)) throw new Error(`The stream had "${text.slice(0, 80)}", which is not the answer.`);
  return {
    id: task.id,
    ms: performance.now() - began,
    delivery: receivedAt - sent.at,
    overhead: receivedAt - began - (sent.at - sent.askedAt),
    ...model.usage(),
  };
}

const firstPiece = {
  title: 'The first piece of an answer, model at 300 ms and 10 ms a token',
  contenders: ['ynuo'],
  repeats: 21,
  answer,
  async measure(rig, { repeats, tiny }) {
    const { temporal } = await stepTimes(rig, { names: ['temporal'], repeats: 3, tiny });
    await rig.warm(['ynuo'], { givenPlan: true });
    const modes = { 'default mode': undefined, 'ReAct mode': 'react' };
    const medians = await withClients(rig, 1, ([client]) =>
      alternate({ names: Object.keys(modes), repeats }, (name) =>
        turn(rig, client, { session: name, mode: modes[name], modelMs: 300, tokenMs: 10 }),
      ),
    );
    return Object.keys(modes).flatMap((name) => {
      const [delivery, overhead] = [medians('delivery')[name], medians('overhead')[name]];
      return [
        {
          figure: `From model to client, ${name}`,
          values: { ynuo: delivery },
          unit: units.ms,
          target: atMost(25, delivery),
        },
        {
          figure: `From \`send\`, beyond the model's time, ${name}`,
          values: { ynuo: overhead, temporal },
          unit: units.ms,
          ratio: [overhead / temporal, "bare activities' time"],
          target: atMost(6, overhead / temporal),
        },
      ];
    });
  },
};

const manyPieces = {
  title: 'An answer of 2,000 pieces against one',
  contenders: ['ynuo'],
  repeats: 3,
  answer,
  async measure(rig, { repeats, tiny }) {
    await rig.warm(['ynuo'], { givenPlan: true });
    const sizes = { one: 1, many: tiny ? 20 : 2_000 };
    const medians = await withClients(rig, 1, ([client]) =>
      alternate({ names: Object.keys(sizes), repeats }, async (name) => {
        const { id } = await turn(rig, client, { mode: 'react', words: sizes[name], tokenMs: 2 });
        await client.task(id).result();
        return (await historySizes(rig.address, id))[0];
      }),
    );
    const { one, many } = medians('events');
    return [
      { figure: 'Events in the history, one piece', values: { ynuo: one }, unit: units.count },
      {
        figure: 'Events in the history, 2,000 pieces',
        values: { ynuo: many },
        unit: units.count,
        target: atMost(one, many),
      },
    ];
  },
};

/** Runs `work` once each task has a follower that has seen it wait. */
async function besideFollowers(tasks, work) {
  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  const ends = [];
  await Promise.all(
    tasks.map(async (task) => {
      const parts = task.stream({ signal: leaving.signal })[Symbol.asyncIterator]();
      while ((await parts.next()).value.type !== 'waiting');
      const rest = async () => {
        while (!(await parts.next()).done);
      };
      ends.push(rest().catch((error) => error.name));
    }),
  );
  const figures = await work();
  leaving.abort();
  if ((await Promise.all(ends)).some((end) => end !== 'AbortError')) throw new Error('A follower did not stay.');
  return figures;
}

const followers = {
  title: '50 tasks of 10 steps, beside 2,000 followers of waiting tasks on 10 clients',
  contenders: ['ynuo'],
  repeats: 3,
  async measure(rig, { repeats, tiny }) {
    const { ynuo } = await rig.warm(['ynuo'], { givenPlan: true });
    const shape = { atOnce: tiny ? 2 : 50, length: 10, givenPlan: true };
    const rate = async () => ({ rate: (shape.atOnce * shape.length * 1_000) / (await ynuo.run(shape)).ms });
    const plan = { steps: [{ id: 'ask', wait: { question: 'Go on?' } }] };
    const pairs = await withClients(rig, 10, async (clients) => {
      const tasks = [];
      for (let count = 0; count < (tiny ? 10 : 2_000); count += 1)
        tasks.push(await clients[count % 10].start({ plan }));
      // Neither side pays for the waiting tasks' start.
      await besideFollowers(tasks, rate);
      const runs = { alone: rate, beside: () => besideFollowers(tasks, rate) };
      const pairs = [];
      // Each run is a median, since the rate alone varies by a tenth.
      while (pairs.length < repeats)
        pairs.push(
          (await alternate({ names: Object.keys(runs), repeats: tiny ? 1 : 3 }, (name) => runs[name]()))('rate'),
        );
      return pairs;
    });
    return pairs.map(({ alone, beside }, index) => ({
      figure: `Steps a second beside them, run ${index + 1}`,
      values: { ynuo: beside },
      unit: units.rate,
      ratio: [beside / alone, 'of the rate'],
      target: atLeast(0.9, beside / alone),
    }));
  },
};

const longSession = {
  title: 'Turns 196 to 200 of a session against turns 16 to 20',
  contenders: ['ynuo'],
  repeats: 1,
  answer,
  async measure(rig, { tiny }) {
    await rig.warm(['ynuo'], { givenPlan: true });
    const [early, late] = tiny ? [5, 6] : [20, 200];
    const turns = [];
    await withClients(rig, 1, async ([client]) => {
      while (turns.length < late) {
        const about = `This is about order ${turns.length}, which has not come. `.repeat(5);
        turns.push(await turn(rig, client, { session: 'long', words: 100, about }));
      }
    });
    const figures = [
      ['Prompt bytes', 'promptBytes', units.count],
      ['Time', 'ms', units.ms],
    ];
    return figures.map(([figure, key, unit]) => {
      const [before, after] = [early, late].map((end) => median(turns.slice(end - 5, end).map((one) => one[key])));
      return {
        figure: `${figure}, late turns`,
        values: { ynuo: after },
        unit,
        ratio: [after / before, 'times the early ones'],
      };
    });
  },
};

export const conversation = {
  'first-piece': firstPiece,
  'many-pieces': manyPieces,
  followers,
  'long-session': longSession,
};
