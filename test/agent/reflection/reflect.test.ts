import { describe, expect, test } from 'vitest';
import { judgeResult } from '../../../src/agent/reflection/judge-result.js';
import { reflect } from '../../../src/agent/reflection/reflect.js';
import { reflectionPrompt } from '../../../src/agent/reflection/reflection-prompt.js';
import { reviewProgress } from '../../../src/agent/reflection/review-progress.js';
import { planForMode } from '../../../src/core/plans/plan.js';
import { countTokens } from '../../../src/platform/model/tokens.js';
import { promptTokens } from '../../../src/runtime/prompts/fit-prompt.js';
import { background, progress, setUp } from '../support.js';

const step = { id: 'order', tool: 'find_order', args: { id: 7 } };
const scope = { values: {} };

describe('on a result', () => {
  const judge = (task, fields) =>
    judgeResult(task, { position: 'j', scope, step: { ...step, ...fields }, value: { inline: { total: 120 } } });

  test.each([
    ['{{steps.order.total}} > 100', 'accepted'],
    ['{{steps.order.total}} < 100', 'contradicts'],
    ['{{steps.order.sum}} > 100', 'contradicts'],
  ])('the comparison %s is decided by rule', async (assumes, verdict) => {
    const { task, requests } = await setUp([]);
    expect(await judge(task, { assumes })).toMatchObject({ verdict });
    expect(requests).toHaveLength(0);
  });

  test('words go to the model, and assumptions in words are skipped without one', async () => {
    const { task } = await setUp(() => ({ verdict: 'refused', reason: '金额太低' }));
    expect(await judge(task, { acceptance: '金额超过两百' })).toEqual({ verdict: 'refused', message: '金额太低' });
    expect(await judge(task, { assumes: 'It is large' })).toMatchObject({ verdict: 'contradicts' });
    expect(await judge((await setUp()).task, { assumes: 'It is large' })).toEqual({ verdict: 'accepted' });
  });
});

describe('on the process', () => {
  const request = (more = {}) => ({
    position: 'r',
    step,
    scope,
    background,
    depth: 'process',
    trouble: { code: 'tool_failed', message: 'No such order' },
    call: { tool: 'find_order' },
    deviations: [],
    mayAsk: true,
    ...more,
  });
  const retry = (args, tool) => ({ action: 'retry', args, tool });

  test.each([
    ...['bad_reference', 'unknown_tool', 'permission_denied', 'repeated_write'].map((code) => ({
      trouble: { code, message: 'No' },
    })),
    { depth: 'repair', applied: true },
  ])('what no call can repair is replanned by rule (%#)', async (more) => {
    const { task, requests, decisions } = await setUp([]);
    expect(await reflect(task, request(more))).toMatchObject({ action: 'replan', deviation: { stepId: 'order' } });
    expect(requests).toHaveLength(0);
    expect(await decisions()).toMatchObject([{ by: 'rule', confidence: 1 }]);
  });

  test.each([
    ['the same call', retry({ id: 7 }), 'tried already'],
    ['invalid arguments', retry({ id: 'x' }), 'id'],
    ['another tool in a repair', retry({ query: '7' }, 'search_orders'), 'cannot be used here'],
  ])('a proposal of %s goes back to the model', async (_, first, problem) => {
    const { task, requests } = await setUp([first, retry('{"id":70}')]);
    const { call } = await reflect(task, request({ depth: 'repair' }));
    expect(call).toEqual({ tool: 'find_order', args: { inline: { id: 70 } } });
    expect(requests[1].body.messages.at(-1).content).toContain(problem);
  });

  test.each([{ depth: 'repair' }, { step: { id: 'think', instruction: 'Find it' } }])(
    'the other tools are shown (%#)',
    async (more) => {
      const { task, requests } = await setUp([{ action: 'replan' }]);
      await reflect(task, request(more));
      expect(requests[0].text).toMatch(/Other tools.*search_orders.*send_mail/s);
    },
  );

  test('another tool may be chosen, with a reference in place of a long value', async () => {
    const { task, requests } = await setUp([retry({ query: '{{inputs.text}}' }, 'search_orders')], {
      record: { inputs: { text: 'long '.repeat(1_000) } },
    });
    const { call } = await reflect(task, request());
    expect([call.tool, await task.load(call.args)]).toEqual(['search_orders', { query: 'long '.repeat(1_000) }]);
    expect(requests[0].text).toContain('search_orders');
  });

  test.each([
    ['an applied write', { applied: true }, retry({ id: 8 })],
    ['a rejection', { trouble: { code: 'rejected', message: 'Too much' } }, retry({ id: 7 })],
    ['a task that may not ask', { mayAsk: false }, { action: 'ask', question: 'Which?' }],
    ['a repair', { depth: 'repair' }, { action: 'give_up' }],
    ['an unreadable reply', {}, 'Hmm.'],
  ])('a way that is closed after %s becomes a replan', async (_, more, reply) => {
    const { task } = await setUp(() => reply);
    expect((await reflect(task, request(more))).action).toBe('replan');
  });

  test('a question carries its deviation, and an overdue instruction goes on without a call', async () => {
    const deviation = { cause: 'Two orders match', impact: 'No refund yet', fix: 'Ask' };
    const { task } = await setUp([{ action: 'ask', question: 'Which?', ...deviation }, { action: 'retry' }]);
    expect(await reflect(task, request())).toEqual({
      action: 'ask',
      question: 'Which?',
      deviation: { stepId: 'order', ...deviation },
    });
    const overdue = {
      step: { id: 'think', instruction: 'Think' },
      call: undefined,
      trouble: { code: 'overdue', message: 'Slow' },
    };
    expect(await reflect(task, request(overdue))).toEqual({ action: 'retry', deviation: expect.any(Object) });
  });

  test('the one step of react is reflected on by its goal, in the language of that', async () => {
    const { task, requests } = await setUp([{ action: 'give_up' }], { record: { goal: '给订单退款' } });
    await reflect(task, request({ step: planForMode('react').steps[0], call: undefined }));
    expect(requests[0].text).toMatch(/Chinese.*给订单退款/s);
  });

  test('the prompt stays small in a large window, and is measured as it is sent', async () => {
    const { task, requests } = await setUp([{ action: 'replan' }], { window: 128_000 });
    const input = request({
      trouble: { code: 'tool_failed', message: 'a stack trace '.repeat(20_000) },
      call: { tool: 'search_orders', args: await task.save({ query: 'a page '.repeat(50_000) }) },
    });
    await reflect(task, input);
    const sent = requests[0].body.messages.reduce(
      (sum, { content }) => sum + countTokens(content.replace(/\n\nIt is now .*/, '')),
      0,
    );
    expect(await promptTokens(task, 'reflector', await reflectionPrompt(task, input))).toBe(sent);
    expect(sent).toBeLessThan(1_500);
  });
});

describe('on progress', () => {
  const named = (id, requires) => ({ ...step, id, requires });
  const rows = [
    [named('done'), 'completed', 1],
    [named('a'), 'pending'],
    [named('b', ['a']), 'pending'],
    [named('c'), 'pending'],
    [named('d', ['c']), 'pending'],
  ];

  test('only pending steps that nothing needs are dropped', async () => {
    const { task } = await setUp(() => ({ unneeded: ['done', 'a', 'b', 'c', 'd', 'zzz'] }));
    expect((await reviewProgress(task, progress(rows))).drop).toEqual(['a', 'b']);
    expect((await reviewProgress(task, progress(rows, { output: '{{steps.a}}' }))).drop).toEqual(['b', 'c', 'd']);
  });

  test('being off course is a cause to replan, and an unusable review changes nothing', async () => {
    const { task } = await setUp([{ onCourse: false, reason: 'Wrong customer' }, 'Hmm.', 'Hmm.']);
    expect((await reviewProgress(task, progress(rows))).replan).toEqual({
      cause: 'assumption',
      reason: 'Wrong customer',
    });
    expect(await reviewProgress(task, progress(rows, { position: 'later' }))).toEqual({ drop: [] });
  });

  test('far more steps than estimated is a cause to replan, by rule and once', async () => {
    const { task, requests } = await setUp([{}]);
    const grown = [...[1, 2, 3].map((id) => [named(`f${id}`), 'failed']), ...rows];
    const input = progress(grown, { background: { ...background, brief: { estimatedSteps: 3 } } });
    const { replan, deviation } = await reviewProgress(task, input);
    expect([replan.cause, requests.length]).toEqual(['overrun', 0]);
    expect(await reviewProgress(task, { ...input, deviations: [deviation] })).toEqual({ drop: [] });
  });
});
