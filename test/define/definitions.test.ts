import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { planContextFor } from '../../src/define/agents/available-tools.js';
import { defineAgent } from '../../src/define/agents/define-agent.js';
import { closeAgents, findAgent, loadAgents } from '../../src/define/agents/load-agent.js';
import { checkPlan } from '../../src/define/plans/check-plan.js';
import { defineTool } from '../../src/define/tools/define-tool.js';
import { tool } from './plans/support.js';

const load = (...agents) => loadAgents(agents, { taskQueue: 'main' });

function source(tools) {
  const calls = { load: 0, close: 0 };
  const counted = (name, result) => async () => {
    calls[name]++;
    return result;
  };
  return { name: 'source', calls, load: counted('load', tools), close: counted('close') };
}

test.each([
  [{ run: undefined }, 'lacks "run"'],
  [{ timout: '5s' }, 'Did you mean "timeout"?'],
  [{ timeout: '5' }, 'a duration such as'],
  [{ timeout: 0 }, 'above 0'],
  [{ retries: -1 }, 'at least 0'],
  [{ effect: 'readonly' }, '"read" or "write"'],
  [{ input: { id: z.string() } }, 'z.object'],
  [{ input: z3.object({}) }, 'zod 4'],
  [{ resource: { name: 'db' } }, 'resource.limit'],
  [{ fallback: 't' }, 'its own fallback'],
])('a mistaken tool is refused at once (%#)', (options, cause) => {
  expect(() => defineTool(tool('t', options))).toThrow(cause);
});

test.each([
  [{ name: 'self' }, 'temporary sub-agent'],
  [{ instruction: 'Help' }, 'Did you mean "instructions"?'],
  [{ limits: { maxParalelTools: 2 } }, 'Did you mean "maxParallelTools"?'],
  [{ limits: { maxParallelTools: 0 } }, 'at least 1'],
  [{ tools: [undefined] }, 'undefined among its tools'],
  [{ tools: [tool('t'), tool('t')] }, 'two different tools named "t"'],
  [{ tools: [tool('t', { fallback: 'spar' }), tool('spare')] }, 'Did you mean "spare"?'],
  [{ tools: [tool('t', { fallback: 'u' }), tool('u', { fallback: 't' })] }, 't → u → t'],
  [{ team: [{ name: 'b' }, { name: 'c', team: [{ name: 'b' }] }] }, 'Two different agents are named "b"'],
])('a mistaken agent is refused at once (%#)', (options, cause) => {
  expect(() => defineAgent({ name: 'a', ...options })).toThrow(cause);
});

test('oddities that are legal pass', async () => {
  const odd = defineTool(tool('Buses.Buy ticket/买票', { description: '', retries: 0 }));
  const agents = await load(defineAgent({ name: 'bare' }), { name: 'odd', tools: [odd, odd], limits: { maxDepth: 0 } });
  expect(findAgent(agents, 'odd').offered).toEqual([odd]);
});

describe('loading', () => {
  test('a cycle made after the definition is refused', async () => {
    const member = defineAgent({ name: 'member' });
    const lead = defineAgent({ name: 'lead', team: [member] });
    member.team = [lead];
    await expect(load(lead)).rejects.toThrow('lead → member → lead');
  });

  test('a shared source is loaded and closed once, and may supply a fallback', async () => {
    const shared = source([tool('spare')]);
    const first = defineAgent({ name: 'a', tools: [tool('t', { fallback: 'spare' }), shared] });
    await closeAgents(await load(first, { name: 'b', tools: [shared] }));
    expect(shared.calls).toEqual({ load: 1, close: 1 });
  });

  test('sources are closed when loading fails', async () => {
    const clashing = source([tool('t')]);
    await expect(load({ name: 'a', tools: [tool('t'), clashing] })).rejects.toThrow('two different tools');
    expect(clashing.calls.close).toBe(1);
  });

  test('a member on another queue is loaded only where it is listed', async () => {
    const remote = { name: 'remote', taskQueue: 'other', tools: [source([])], team: [{ name: 'its-helper' }] };
    const lead = { name: 'lead', team: [{ name: 'near', taskQueue: 'main', team: [{ name: 'deep' }] }, remote] };
    const agents = await load(lead);
    expect([...agents.keys()]).toEqual(['lead', 'near', 'deep']);
    expect(remote.tools[0].calls.load).toBe(0);
    expect(findAgent(agents).definition).toBe(lead);
    expect(() => findAgent(agents, 'laed')).toThrow('Did you mean "lead"?');

    const both = await load(lead, remote);
    expect(both.has('remote')).toBe(true);
    expect(() => findAgent(both)).toThrow('must name one');
  });
});

describe('what a plan may use', () => {
  const tools = [tool('read', { fallback: tool('spare') }), tool('refund', { permissions: ['pay'] })];
  const contextFor = async (facts, options = {}) =>
    planContextFor(findAgent(await load({ name: 'a', tools, ...options })), { author: 'caller', ...facts });

  test('a tool that only serves as a fallback is open to a caller, not to a model', async () => {
    expect([...(await contextFor({})).tools.keys()]).toEqual(['read', 'spare']);
    expect([...(await contextFor({ author: 'model' })).tools.keys()]).toEqual(['read']);
  });

  test('a missing permission is named', async () => {
    const plan = { steps: [{ id: 'a', tool: 'refund' }] };
    expect((await checkPlan(plan, await contextFor({}))).problems[0].message).toContain('lacks the permission pay');
    expect((await checkPlan(plan, await contextFor({ principal: { id: 'u', permissions: ['pay'] } }))).ok).toBe(true);
  });

  test('a temporary sub-agent keeps to its tools, and spawns no other', async () => {
    const team = [{ name: 'writer' }];
    expect((await contextFor({}, { team })).agents).toEqual(['writer', 'self']);
    const narrowed = await contextFor({ only: ['read', 'spare'], dropped: ['spare'] }, { team });
    expect([narrowed.agents, [...narrowed.tools.keys()]]).toEqual([['writer'], ['read']]);
  });
});
