import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { checkModelOption, resolveModel } from '../../../src/platform/model/config.js';
import { endpointOf } from '../../../src/platform/model/endpoint.js';

beforeEach(() => {
  for (const name of ['YNUO_MODEL', 'OPENAI_API_KEY', 'OPENAI_BASE_URL']) vi.stubEnv(name, '');
});
afterEach(() => vi.unstubAllEnvs());

test('the environment gives a model only when it says something', () => {
  expect(resolveModel(undefined, 'planner', {})).toBeUndefined();
  vi.stubEnv('OPENAI_BASE_URL', 'http://127.0.0.1:8080/v1');
  expect(resolveModel(undefined, 'planner', {})).toEqual({ name: 'gpt-5.4-mini' });
  vi.stubEnv('YNUO_MODEL', 'named');
  expect(resolveModel({ planner: 'large' }, 'executor', {})).toEqual({ name: 'named' });
});

test("a role has its own model, else the default, else the executor's", () => {
  const option = ({ tier }) => ({ planner: tier, executor: 'small' });
  expect(resolveModel(option, 'planner', { tier: 'large' }).name).toBe('large');
  expect(resolveModel(option, 'reflector', {}).name).toBe('small');
  expect(resolveModel({ executor: 'small', default: 'usual' }, 'reflector', {}).name).toBe('usual');
});

const circle = { name: 'a' };
circle.fallback = circle;

test.each([
  ['', /model\.name/],
  [7, /expected a name/],
  [{ name: 'a', baseUrl: 'http://localhost' }, /"baseUrl".*baseURL/],
  [{ name: 'a', baseURL: 'localhost:8080' }, /http\(s\) URL/],
  [{ name: 'a', timeout: 'soon' }, /duration/],
  [{ planner: 'a', critic: 'b' }, /critic: no such role/],
  [{ planner: { name: 'a', fallback: { name: 'b', window: -1 } } }, /model\.planner\.fallback\.window/],
  [circle, /circle/],
])('bad setting %# is refused with its place', (option, message) =>
  expect(() => checkModelOption(option)).toThrow(message),
);

test('OpenAI without a key, or a key that fits no header, is refused before any request', () => {
  expect(() => endpointOf({ name: 'a' })).toThrow('Set OPENAI_API_KEY');
  expect(() => endpointOf({ name: 'a', apiKey: 'one\ntwo' })).toThrow('Copy the key again');
});
