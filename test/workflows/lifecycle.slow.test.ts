import fc from 'fast-check';
import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { eventsOf, eventually, serve } from '../support/harness.js';
import { refusing, spy, writeSpy } from '../support/tools.js';

// Written out, because the workflow obeys the table in the source and so can never disagree with it.
const stops = ['rolling_back', 'failed', 'aborted'];
const work = ['planning', 'executing', 'finalizing'];
const legalMoves = {
  created: ['planning', 'failed', 'aborted'],
  planning: ['executing', 'waiting_input', 'paused', ...stops],
  executing: ['planning', 'finalizing', 'waiting_input', 'paused', ...stops],
  finalizing: ['done', 'planning', 'executing', 'paused', ...stops],
  waiting_input: [...work, 'paused', ...stops],
  paused: [...work, 'waiting_input', ...stops],
  rolling_back: ['failed', 'aborted'],
};

const steps = fc.constantFrom(
  { tool: 'read' },
  { tool: 'book' },
  { tool: 'book' },
  { tool: 'guarded' },
  { tool: 'broken', onError: 'continue' },
  { tool: 'broken' },
  { wait: { question: '?' } },
);
const commands = fc.constantFrom('pause', 'resume', 'pause', 'resume', 'settle', 'settle', 'replan', 'abort');
const scenarios = fc.record({
  steps: fc.array(fc.tuple(steps, fc.boolean()), { minLength: 2, maxLength: 6 }),
  commands: fc.array(commands, { maxLength: 6 }),
});

/** A command may come too early or too late, and must then be refused by name. */
async function send(task, command) {
  const actions = {
    replan: () => task.replan('Less.', { plan: { steps: [{ id: 'instead', tool: 'book' }] } }),
    async settle() {
      const [wait] = (await task.status()).waitingFor;
      if (wait) await (wait.kind === 'approval' ? task.approve(wait.id) : task.answer(wait.id, 'yes'));
    },
  };
  await (actions[command] ?? (() => task[command]()))().catch((error) =>
    expect(['wrong_state', 'task_ended', 'unknown_request'], error.message).toContain(error.code),
  );
}

test('under any commands a task makes only legal moves, ends, and keeps its writes only if it is done', async () => {
  const undone = [];
  const undo = { compensate: (_args, _output, { taskId, stepId }) => undone.push(`${taskId} ${stepId}`) };
  const writes = [writeSpy('book', undo), writeSpy('guarded', { ...undo, approval: true })];
  const tools = [spy('read'), spy('broken', { run: refusing('No.') }), ...writes];
  const { ynuo } = await serve(defineAgent({ name: 'a', tools }));

  async function check(scenario) {
    const planned = scenario.steps.map(([step, follows], n) => ({
      id: `s${n}`,
      ...step,
      requires: follows && n ? [`s${n - 1}`] : [],
    }));
    const task = await ynuo.start({ plan: { steps: planned } });
    for (const command of scenario.commands) await send(task, command);
    await eventually(async () => {
      const { state } = await task.status();
      if (state === 'paused' || state === 'waiting_input') await send(task, state === 'paused' ? 'resume' : 'settle');
      return ['done', 'failed', 'aborted'].includes(state);
    });
    const { status } = await task.result();
    const made = writes
      .flatMap(({ calls }) => calls)
      .filter(({ taskId }) => taskId === task.id)
      .map(({ stepId }) => `${task.id} ${stepId}`);
    expect(new Set(made).size).toBe(made.length);
    expect(undone.filter((entry) => entry.startsWith(task.id)).sort()).toEqual(status === 'done' ? [] : made.sort());

    const moves = (await eventsOf(task)).filter(({ type }) => type === 'state').map(({ data }) => data);
    expect(moves.map(({ from }) => from)).toEqual(['created', ...moves.map(({ to }) => to)].slice(0, -1));
    expect(moves.filter(({ from, to }) => !legalMoves[from]?.includes(to))).toEqual([]);
    // A task that is aborted before it has begun has no log.
    expect(moves.at(-1)?.to ?? 'aborted').toBe(status);
    return status;
  }

  const sample = fc.sample(scenarios, { seed: 7, numRuns: 20 });
  const endings = [];
  while (sample.length > 0) endings.push(...(await Promise.all(sample.splice(0, 4).map(check))));
  expect(new Set(endings)).toEqual(new Set(['done', 'failed', 'aborted']));
});
