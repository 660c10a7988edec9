import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { modelByRole, serve } from '../support/harness.js';
import { refusing } from '../support/tools.js';
import { mail, pay, payables, paying, read } from './payables.js';

const simulate = ({ id }) => ({ transfer: `S${id}` });
const outline = ({ effects }) =>
  effects.map(({ tool, status, rule }) => [tool, status, rule].filter(Boolean).join(' '));

export function dryRunTests(serving = async () => ({})) {
  async function served(options, others = []) {
    const world = payables(options);
    const setting = await serve([world.agent, ...others.map((make) => make(world))], await serving());
    const run = async (request) => (await setting.ynuo.start(request)).result();
    return { ...world, ...setting, run, dry: (request) => run({ dryRun: true, ...request }) };
  }

  test('a dry run reads, lists each write with its arguments and sources, and leaves no trace', async () => {
    const hooks = [];
    const { ynuo, run, dry, calls } = await served({
      pay: { simulate, approval: { approvers: 2, permission: 'finance' } },
      onWaiting: () => hooks.push('onWaiting'),
      onEnd: () => hooks.push('onEnd'),
    });
    const result = await dry(paying(9, undefined, { id: 'invoice-9' }));
    expect(result).toMatchObject({ status: 'done', notRehearsed: [{ why: expect.stringContaining('The output') }] });
    expect(result.effects).toMatchObject([
      { tool: 'pay', status: 'planned', needsApproval: true, args: { id: 9, iban: 'DE9', cents: 900 } },
      { tool: 'mail', status: 'planned', needsApproval: false, args: { text: 'Paid as S9' } },
    ]);
    expect(result.effects[0].message).toContain('2 approvers with the permission "finance"');
    expect(result.effects[0].origins).toContainEqual({ argument: 'iban', from: 'steps.read.iban' });
    expect([calls(), hooks]).toEqual([[1, 0, 0], []]);
    expect(await ynuo.usage()).toMatchObject({ tasks: 0 });
    const listed = async (filter) => {
      for await (const { id } of ynuo.list(filter)) if (id === result.taskId) return true;
      return false;
    };
    expect([await listed({}), await listed({ dryRun: true })]).toEqual([false, true]);
    expect(await ynuo.audit()[Symbol.asyncIterator]().next()).toMatchObject({ done: true });
    expect(await ynuo.reservations({ cap: 'daily' })).toMatchObject({ caps: [] });

    // Its ID, its key and its amount are all still free.
    const real = await run(paying(9, undefined, { id: 'invoice-9', interactive: false }));
    expect(real).toMatchObject({ taskId: 'invoice-9', reason: { code: 'needs_approval' } });
  });

  test('dry runs see real keys and amounts, and those of their batch', async () => {
    const { run, dry, pay: tool } = await served({ pay: { simulate } });
    const short = (id, more) => paying(id, [read, pay], more);
    await run(short(3));
    const batch = { dryRun: { batch: 'monday' } };
    const results = [];
    for (const id of [4, 5, 4, 3, 2]) results.push(await dry(short(id, batch)));
    expect(results.flatMap(outline)).toEqual([
      'pay planned',
      'pay refused cap_exceeded',
      'pay refused already_done',
      'pay refused already_done',
      'pay planned',
    ]);
    expect(results[1]).toMatchObject({ status: 'failed', effects: [{ args: { cents: 500 } }] });
    expect(outline(await dry(short(5)))).toEqual(['pay planned']);
    expect(outline(await run(short(7)))).toEqual(['pay applied']);
    expect(tool.calls.map(({ args }) => args.id)).toEqual([3, 7]);
  });

  test('a batch that runs side by side stays within the cap', async () => {
    const { dry } = await served({ invoice: { run: ({ id }) => ({ iban: `DE${id}`, cents: 300 }) } });
    const requests = [1, 2, 3, 4, 5, 6].map((id) => paying(id, [read, pay], { dryRun: { batch: 'all' } }));
    const outlines = (await Promise.all(requests.map(dry))).flatMap(outline);
    expect(outlines.filter((line) => line === 'pay planned')).toHaveLength(3);
  });

  test('it says what it could not rehearse, and rehearses the rest', async () => {
    const { dry, calls } = await served();
    const note = (id, text, more = {}) => ({ id, tool: 'mail', args: { text }, ...more });
    const result = await dry(
      paying(1, [
        ...[read, pay, mail],
        note('chained', '{{steps.mail}}'),
        { id: 'nap', wait: '2 days' },
        { id: 'ask', wait: { question: 'Sure?' } },
        { id: 'hook', wait: { event: 'cleared' } },
        note('answered', '{{steps.ask}}'),
        note('later', 'Done', { requires: ['pay', 'nap'] }),
      ]),
    );
    expect(result.status).toBe('done');
    expect(result.effects.map(({ stepId }) => stepId)).toEqual(['pay', 'later']);
    const left = result.notRehearsed.flatMap(({ stepId }) => stepId ?? []);
    expect(left.sort()).toEqual(['answered', 'ask', 'chained', 'hook', 'mail']);
    expect(calls()).toEqual([1, 0, 0]);
  });

  test('a halt is named and not waited for, and a rollback undoes nothing real', async () => {
    const run = ({ id }) => (id === 1 ? { iban: 'DE1', cents: 100 } : refusing('No such invoice.')());
    const { ynuo, dry, undone } = await served({ pay: { simulate }, invoice: { run } });
    await ynuo.halt({ tool: 'pay', reason: 'Bank incident', by: 'ann' });
    const result = await dry(
      paying(1, [read, pay, { id: 'next', tool: 'invoice', args: { id: 2 }, requires: ['pay'] }]),
    );
    expect([result.status, outline(result), undone]).toEqual(['failed', ['pay planned halted'], []]);
    expect(result.effects[0].message).toMatch(/Bank incident.*undone again/);
  });

  test('a plan that a rule refuses at its check lists that write', async () => {
    const { dry } = await served();
    const result = await dry(paying(1, [{ ...pay, args: { id: '{{inputs.id}}', iban: 'DE1', cents: 5_000 } }]));
    expect(result).toMatchObject({ status: 'failed', reason: { code: 'cap_exceeded' } });
    expect(result.effects).toMatchObject([{ status: 'refused', rule: 'cap_exceeded', args: { id: 1, cents: 5_000 } }]);
  });

  test('a read that needs approval is not made', async () => {
    const { dry, calls } = await served({ invoice: { approval: true } });
    const { notRehearsed, effects } = await dry(paying(1));
    expect(notRehearsed[0]).toEqual({ stepId: 'read', why: 'invoice needs approval. So it was not called.' });
    expect([effects, calls()]).toEqual([[], [0, 0, 0]]);
  });

  test("a sub-agent's writes are rehearsed too, and so is a rerun of a dry run", async () => {
    const boss = ({ agent }) => defineAgent({ name: 'boss', team: [agent] });
    const templates = [{ name: 'settle', inputs: { id: { type: 'number' } }, steps: [read, pay] }];
    const { ynuo, calls } = await served({ templates, pay: { simulate } }, [boss]);
    const steps = [{ id: 'order', agent: 'a', instruction: 'Pay', template: 'settle', inputs: { id: 2 } }];
    const task = await ynuo.start({ agent: 'boss', plan: { steps }, dryRun: true });
    expect((await task.result()).effects).toMatchObject([{ stepId: 'order/1/pay', status: 'planned' }]);
    const rerun = await ynuo.start({ agent: 'boss', rerun: { of: task.id, from: 'order' }, dryRun: false });
    expect(outline(await rerun.result())).toEqual(['pay planned']);
    expect(calls()).toEqual([2, 0, 0]);
  });

  test('a dry run sees its session, and the session never sees the dry run', async () => {
    const call = { toolCalls: [{ name: 'pay', args: { id: 1, iban: 'DE1', cents: 100 } }] };
    const model = await modelByRole({ text: ['Hello Ann.', call, 'It is paid.', 'Goodbye.'] });
    const { ynuo, run, dry, calls } = await served({ model: model.config });
    const turn = (goal) => ({ agent: 'a', session: 's', mode: 'react', goal });
    await run(turn('I am Ann.'));
    const result = await dry(turn('Pay invoice one.'));
    expect(outline(result)).toEqual(['pay planned']);
    expect(result.notRehearsed[0].why).toContain('went on without the result of pay');
    await run(turn('Bye.'));
    expect(model.requests[1].text).toContain('I am Ann.');
    expect(model.requests[3].text).not.toContain('invoice one');
    expect(await ynuo.messages({ agent: 'a', session: 's' })).toHaveLength(4);
    expect(calls()).toEqual([0, 0, 0]);
  });
}
