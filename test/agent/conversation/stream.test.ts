import { expect, test } from 'vitest';
import { chain, eventsOf, eventually, historiesOf, nextWait, startTask } from '../../support/harness.js';
import { slowModel } from '../../support/slow-model.js';
import { gate, spy } from '../../support/tools.js';

const textOf = (parts) =>
  parts.reduce((text, part) => (part.type === 'text_reset' ? '' : text + (part.text ?? '')), '');
const direct = { goal: 'Say something.', mode: 'direct' };

test('a client gets the first words while the model still writes, and resumes with none missing or doubled', async () => {
  const seen = gate();
  const model = await slowModel(async (say) => {
    say('Hello ');
    await seen.opened;
    for (const piece of ['there, ', 'your pass', 'word: made-', 'up-4471 ', 'is safe.']) say(piece);
  });
  const { ynuo, task, temporal } = await startTask({ model }, direct);
  const parts = [];
  for await (const part of task.stream()) {
    parts.push(part);
    if (part.type === 'text') break;
  }
  seen.open();
  for await (const part of ynuo.task(task.id).stream({ after: parts.at(-1).position })) parts.push(part);

  const { output } = await task.result();
  expect([textOf(parts), output]).toEqual(['Hello there, your password: [SECRET_1] is safe.', textOf(parts)]);
  expect(JSON.stringify(parts)).not.toMatch(/made-|4471|text_reset/);
  expect(parts.map(({ position }) => position)).toEqual(
    [...new Set(parts.map(({ position }) => position))].sort((a, b) => a - b),
  );
  expect(parts.filter(({ type }) => type !== 'text')).toEqual(await eventsOf(task));
  expect((await historiesOf(temporal, task.id))[0].events.length).toBeLessThan(60);
});

test('a retry voids the pieces so far', async () => {
  const seen = gate();
  const model = await slowModel(async (say, response, request) => {
    say(request === 1 ? 'A false start ' : 'The real answer.');
    if (request === 1) await seen.opened.then(() => response.destroy());
  });
  const { task } = await startTask({ model }, direct);
  const parts = [];
  for await (const part of task.stream()) if (part.type.startsWith('text') && parts.push(part)) seen.open();
  expect(parts.slice(0, 2)).toMatchObject([{ text: 'A false start' }, { type: 'text_reset' }]);
  expect(textOf(parts)).toBe('The real answer.');
});

test('an answer that no model streamed comes as a piece too', async () => {
  const { task } = await startTask(
    { tools: [spy('greet', { run: () => 'Hi.' })] },
    { plan: chain({ id: 'greet', tool: 'greet' }) },
  );
  const parts = [];
  for await (const part of task.stream()) parts.push(part);
  expect(textOf(parts)).toBe('Hi.');
});

test("followers take none of a worker's slots, and leave when they are told to", async () => {
  const serving = { workerOptions: { maxConcurrentActivityTaskExecutions: 2 } };
  const { ynuo, task } = await startTask(
    { tools: [spy('echo')] },
    { plan: chain({ id: 'ask', wait: { question: 'Go on?' } }) },
    serving,
  );
  const { id } = await nextWait(task);
  const leaving = new AbortController();
  let waiting = 0;
  const follow = async (signal) => {
    for await (const { type } of task.stream({ signal })) if (type === 'waiting') waiting += 1;
    return 'ended';
  };
  const followers = [follow(leaving.signal).catch(({ name }) => name)];
  // Apart in time, so that each has a read of its own.
  for (let count = 1; count < 6; count += 1)
    followers.push(await eventually(() => waiting === count).then(() => [follow()]));
  const other = await ynuo.start({ plan: chain({ id: 'echo', tool: 'echo' }) });
  expect((await other.result()).status).toBe('done');
  leaving.abort();
  await task.answer(id, 'yes');
  expect(await Promise.all(followers.flat())).toEqual(['AbortError', ...Array(5).fill('ended')]);
});
