import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { takeTurn } from '../../../src/agent/react/take-turn.js';
import { call, callsArePaired, runStep, tool, toolMessages } from './support.js';

const agent = { tools: [tool('look', ({ shelf }) => `shelf ${shelf} holds 7`)] };
const action = (name, input) => ({ json: { thought: 'Next.', action: name, action_input: input } });
const broken = tool('broken', () => {
  throw new Error('no such shelf');
});

describe('calls', () => {
  test('a result goes back to the model, and each turn is logged as a decision', async () => {
    const { value, task, requests } = await runStep([{ ...call('look', { shelf: 2 }), text: 'Looking.' }, '7'], {
      agent,
    });
    expect(value).toBe('7');
    expect(requests[0].toolNames).toEqual(['look']);
    expect(toolMessages(requests[1])[0].content).toContain('shelf 2 holds 7');
    const decisions = (await task.store.events.read(task.record.root)).filter(({ type }) => type === 'decision');
    expect(decisions.map(({ data }) => data)).toMatchObject([
      {
        role: 'executor',
        thought: 'Looking.',
        action: 'call',
        input: { calls: [{ tool: 'look', args: { shelf: 2 } }] },
      },
      { action: 'answer', input: { answer: '7' }, observation: 'shelf 2 holds 7' },
    ]);
  });

  test('a turn that runs again gives the same outcome without asking the model', async () => {
    const { turn, task, inputs, requests } = await runStep([call('look'), call('look'), '7'], { agent });
    expect(await takeTurn(task, inputs[0])).toMatchObject({ turn: inputs[1].previous });
    expect(await takeTurn(task, inputs[2])).toEqual(turn);
    expect(requests).toHaveLength(3);
  });

  test('empty arguments are an empty object', async () => {
    expect((await runStep([call('look', ''), '7'], { agent })).made).toEqual([['look', {}]]);
  });

  test.each([
    ['a cut number', call('look', '{"amount": 12')],
    ['none, at the limit on output', { ...call('look', ''), finishReason: 'length' }],
    ['a list', call('look', '[1]')],
    ['bottomless nesting', call('look', `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`)],
  ])('unsound arguments never reach a tool: %s', async (_, reply) => {
    const { made, value, requests } = await runStep([reply, 'No.'], { agent });
    expect([made, value]).toEqual([[], 'No.']);
    expect(toolMessages(requests[1])[0].content).toContain('The arguments');
  });

  test('a forbidden tool looks the same as one that does not exist', async () => {
    const tools = [...agent.tools, tool('wipe', () => 'gone', { permissions: ['admin'] })];
    const { made, requests } = await runStep([call('wipe'), call('wipx'), 'No.'], { agent: { tools } });
    const [forbidden, unknown] = toolMessages(requests[2]).map(({ content }) => content);
    expect(made).toEqual([]);
    expect(forbidden).toBe(unknown.replace('wipx', 'wipe'));
    expect(unknown).toContain('The tools are: look.');
  });

  test('observations keep the order of the calls when some are served inside the turn', async () => {
    const toolCalls = [{ name: 'look', args: { shelf: 1 } }, { name: 'nope' }, { name: 'look', args: { shelf: 3 } }];
    const { requests } = await runStep([{ toolCalls }, '14'], { agent });
    expect(toolMessages(requests[1]).map(({ content }) => content)).toEqual(
      ['shelf 1', 'no tool "nope"', 'shelf 3'].map((text) => expect.stringContaining(text)),
    );
  });

  test('a reply with too many calls runs none of them', async () => {
    const flood = { toolCalls: Array(257).fill({ name: 'look' }) };
    const { made, requests } = await runStep([flood, flood, 'Sorry.'], { agent });
    expect(made).toEqual([]);
    expect(requests[2].text).toContain('256 is the most');
  });

  test('giving up is offered once a call has failed, under a name that the agent does not use', async () => {
    const { turn, requests } = await runStep([call('broken'), call('ynuo_give_up', { reason: 'No shelf.' })], {
      agent: { tools: [broken, tool('give_up')] },
    });
    expect(requests.map(({ toolNames }) => toolNames)).toEqual([
      ['broken', 'give_up'],
      ['broken', 'give_up', 'ynuo_give_up'],
    ]);
    expect(requests[1].text).toContain('no such shelf');
    expect(turn.reason).toEqual({ code: 'gave_up', message: 'No shelf.' });
  });

  test('a step can find a tool that the shortlist missed', async () => {
    const fillers = Array.from({ length: 60 }, (_, n) => tool(`shelf_${n}`));
    const tools = [...fillers, tool('convert_currency', () => '9 EUR', { description: 'Converts currency.' })];
    const shortlist = { json: { tools: [{ name: 'shelf_1', reason: 'It fits.' }], domains: [] } };
    const script = [shortlist, call('find_tools', { query: 'convert currency' }), call('convert_currency'), '9 EUR'];
    const { made, requests } = await runStep(script, { agent: { tools } });
    expect(requests[1].toolNames).toEqual(['shelf_1', 'find_tools']);
    expect(requests[2].toolNames).toContain('convert_currency');
    expect(made).toEqual([['convert_currency', {}]]);
  });
});

describe('unreadable replies', () => {
  test('one is retried once, and then goes back as an observation', async () => {
    const { value, inputs, requests } = await runStep(['', '', '7'], { agent });
    expect([value, inputs.length]).toEqual(['7', 2]);
    expect(requests[1].body).toEqual(requests[0].body);
    expect(requests[2].text).toContain('It was empty');
  });

  test('an answer that was cut off is never passed off as whole, and repairs are capped', async () => {
    const { turn, inputs } = await runStep(() => ({ text: 'The count is', finishReason: 'length' }), { agent });
    expect(turn.reason).toEqual({ code: 'unusable_reply', message: expect.stringContaining('cut off') });
    expect(inputs).toHaveLength(3);
  });
});

describe('a call that is written as text', () => {
  const tools = [...agent.tools, tool('pay', () => 'paid', { effect: 'write' })];
  const look = { name: 'look', arguments: { shelf: 2 } };
  const pay = { name: 'pay', arguments: {} };
  const json = JSON.stringify;

  test.each([
    json(look),
    `\`\`\`json\n${json({ name: 'look', parameters: look.arguments })}\n\`\`\``,
    json([look]),
    json({ tool_calls: [{ type: 'function', function: { name: 'look', arguments: json(look.arguments) } }] }),
  ])('is made if it is a read: %s', async (text) => {
    const { made, value, requests } = await runStep([text, text, '7'], { agent: { tools } });
    expect([made[0], value]).toEqual([['look', { shelf: 2 }], '7']);
    expect(callsArePaired(requests[2])).toBe(true);
    expect(new Set(toolMessages(requests[2]).map((message) => message.tool_call_id)).size).toBe(2);
  });

  test.each([json(pay), json([look, pay]), `I will pay.\n<tool_call>${json(pay)}</tool_call>`, '[TOOL_CALLS]pay{}'])(
    'is neither made nor taken as the answer: %s',
    async (text) => {
      const { made, turn } = await runStep(() => text, { agent: { tools } });
      expect(made).toEqual([]);
      expect(turn.reason).toEqual({ code: 'unusable_reply', message: expect.stringContaining('tool call as text') });
    },
  );

  test.each([`You would send ${json(look)}`, json({ name: 'look' }), json({ ...look, name: 'Ada' }), '[]'])(
    'is not seen in the answer %s',
    async (text) => {
      const { made, value } = await runStep([text], { agent: { tools } });
      expect([made, value]).toEqual([[], text]);
    },
  );
});

describe('the JSON protocol', () => {
  test('calls tools and answers without the tools field', async () => {
    const script = [action('look', { shelf: 4 }), 'It is 7.', action('final_answer', '7')];
    const { value, made, requests } = await runStep(script, { agent, config: { toolCalls: 'json' } });
    expect([value, made]).toEqual(['7', [['look', { shelf: 4 }]]]);
    expect(requests[1].body.messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'user']);
    expect(requests[1].text).toContain('shelf 4 holds 7');
    expect(requests[1].body.tools).toBeUndefined();
    expect(requests[1].schemaName).toBe('action');
  });

  test('takes over where the server refuses tools, which is found out only once', async () => {
    const refusal = { status: 400, body: { error: { message: 'tiny does not support tools' } } };
    const script = [refusal, action('look', {}), action('final_answer', '7'), action('final_answer', '8')];
    const { value, task, inputs, requests } = await runStep(script, { agent });
    await takeTurn(task, { ...inputs[0], position: 'other/0' });
    expect(value).toBe('7');
    expect(requests.map(({ toolNames }) => toolNames.length)).toEqual([1, 0, 0, 0]);
  });
});

describe('answers', () => {
  test('one that breaks a rule goes back with the problem, twice at most', async () => {
    const request = { step: { acceptance: { contains: '{{inputs.word}}' } } };
    const { turn, requests } = await runStep(() => 'Seven.', { request, record: { inputs: { word: 'total' } } });
    expect(requests).toHaveLength(3);
    expect(requests[1].text).toContain('does not contain "total"');
    expect(turn.reason.code).toBe('check_failed');
  });

  test('required fields make it a parsed value', async () => {
    const request = { step: { acceptance: { required: ['count'] } } };
    const { value, requests } = await runStep(['```json\n{"count": 7}\n```'], { request });
    expect(value).toEqual({ count: 7 });
    expect(requests[0].text).toContain('have the fields "count"');
  });

  test("the task's answer fits the agent's output schema, and is not streamed", async () => {
    const output = z.object({ count: z.number(), note: z.string().optional() });
    const heard = [];
    const script = [{ json: { count: 'seven' } }, { json: { count: 7, note: null } }];
    const { value } = await runStep(script, { agent: { output }, request: { isAnswer: true }, heard });
    expect([value, heard]).toEqual([{ count: 7 }, []]);
  });

  test('the last repair of an answer is asked for by its schema, with no tools', async () => {
    const typed = { ...agent, output: z.object({ count: z.number() }) };
    const script = ['Seven.', 'It is seven.', { json: { count: 7 } }];
    const { value, requests } = await runStep(script, {
      agent: typed,
      request: { isAnswer: true },
    });
    expect(value).toEqual({ count: 7 });
    expect(requests.map(({ toolNames, schemaName }) => schemaName ?? toolNames[0])).toEqual(['look', 'look', 'answer']);
  });

  test('a masked value counts as the value that it stands for', async () => {
    const masking = { output: z.object({ to: z.email() }), redact: { personal: true } };
    const script = [{ json: { to: 'ada@example.com' } }];
    const { value, task } = await runStep(script, { agent: masking, request: { isAnswer: true } });
    expect(value.to).not.toContain('@');
    expect(await task.redactor.restore(value)).toEqual({ to: 'ada@example.com' });
  });

  test('streamed text that was not the answer is taken back', async () => {
    const heard = [];
    const script = [{ ...call('look'), text: 'Let me look.' }, 'There are 7.'];
    await runStep(script, { agent, request: { isAnswer: true }, heard });
    expect(heard.map(({ text, restart }) => (restart ? '|' : text)).join('')).toBe('Let me look.|There are 7.');
  });

  test('one that the workflow refuses is followed by the reason', async () => {
    const { turn, task, inputs, requests } = await runStep(['7', '7 boxes']);
    const deviations = [{ cause: 'No unit', impact: '', fix: 'Name the unit' }];
    await takeTurn(task, { ...inputs[0], position: 'work/1', round: 1, previous: turn.turn, deviations });
    expect(requests[1].body.messages.slice(-2)).toEqual([
      { role: 'assistant', content: '7' },
      { role: 'user', content: 'Problem: No unit\nFix: Name the unit' },
    ]);
  });
});
