import { expect, test } from 'vitest';
import { defaultLimits } from '../../../src/core/limits.js';
import { applyTemplate } from '../../../src/define/agents/templates.js';
import { checkRequest } from '../../../src/define/plans/check-request.js';
import { deadlineOf, mergeLimits } from '../../../src/define/plans/limits.js';

const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`);

test.each([
  ['a bare text', 'Refund it', 'must be an object'],
  ['a blank goal', { goal: ' ' }, 'nothing to do'],
  ['a misspelt key', { goal: 'Go', input: {} }, 'Did you mean "inputs"?'],
  ['a plan and a template', { plan: {}, template: 't' }, 'both'],
  ['a plan as text', { plan: '{}' }, 'must be an object'],
  ['a priority out of range', { goal: 'Go', priority: 9 }, '1 (first) to 5'],
  ['permissions as text', { goal: 'Go', principal: { id: 'u', permissions: 'admin' } }, 'principal.permissions'],
  ['a deadline in words', { goal: 'Go', limits: { deadline: 'soon' } }, 'limits.deadline'],
  ['too long a goal', { goal: 'x'.repeat(100_001) }, 'the limit is 100000'],
  ['too many bytes', { goal: 'Go', inputs: { x: 'x'.repeat(1_500_000) } }, '1500000 bytes'],
  ['too deep a value', { goal: 'Go', context: nested(65) }, '64 levels'],
  ['a value that JSON lacks', { goal: 'Go', inputs: { n: 1n } }, 'bigint'],
])('a request with %s is refused', (_name, request, cause) => {
  expect(() => checkRequest(request)).toThrow(
    expect.objectContaining({ code: 'invalid_request', message: expect.stringContaining(cause) }),
  );
});

test('a request at the ceilings passes', () => {
  const request = { goal: '語'.repeat(100_000), inputs: nested(64) };
  expect(checkRequest(request)).toEqual(request);
});

test("null is absent in a request's own fields, and a value in its inputs", () => {
  expect(
    checkRequest({ goal: 'Go', plan: null, limits: { maxTokens: null, maxIterations: 0 }, inputs: { a: null } }),
  ).toStrictEqual({ goal: 'Go', limits: { maxIterations: 0 }, inputs: { a: null } });
});

test("a caller can raise a default, but only lower an agent's limit", () => {
  const agent = { maxIterations: 5, maxTokens: 100, orderTimeout: '1m', maxDepth: undefined };
  const caller = { maxParallelTools: 50, maxIterations: 9, maxTokens: 10, orderTimeout: 90_000 };
  expect(mergeLimits(agent, caller)).toEqual({
    ...defaultLimits,
    maxParallelTools: 50,
    maxIterations: 5,
    maxTokens: 10,
    orderTimeout: '1m',
  });
});

test('of a duration and a time, the deadline is the one that comes first', () => {
  const start = Date.parse('2030-01-01T00:00:00Z');
  const minutesLeft = (agent, caller) =>
    (deadlineOf(mergeLimits({ deadline: agent }, { deadline: caller }, start), start) - start) / 60_000;
  expect(minutesLeft('1h', '2030-01-01T00:10:00Z')).toBe(10);
  expect(minutesLeft('1h', '2030-01-02')).toBe(60);
  expect(minutesLeft('2030-01-01T00:10:00Z', '1h')).toBe(10);
  expect(deadlineOf(mergeLimits(), start)).toBeUndefined();
});

test("a template's default is checked like a given input", async () => {
  const template = (schema) => ({ name: 'pay', inputs: { now: schema }, steps: [] });
  await expect(applyTemplate(template({ type: 'boolean', default: 'no' }), {})).rejects.toThrow(
    'wrong default "no": now',
  );
  expect((await applyTemplate(template({ type: 'boolean', default: 'false' }), {})).inputs).toEqual({ now: false });
  expect((await applyTemplate(template({ type: 'string', default: null }), {})).inputs).toEqual({ now: null });
});
