import { expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { checkModel, findModels } from '../../src/cli/doctor/models.js';
import { anthropicError, claude, gemini } from '../platform/model/providers.js';
import { capableModel } from './doctor-model.js';

/** The findings about a model that is capable, except where `fault` has a reply. */
async function findingsOf(fault, settings = {}, fullWindow = false) {
  const model = await scriptedModel((request) => fault(request) ?? capableModel(request));
  onTestFinished(model.close);
  const used = { config: { ...model.config, ...settings }, kind: 'language', callsTools: true };
  return (await checkModel(used, fullWindow)).map(({ check, status, message }) => `${status} ${check}: ${message}`);
}

const refusal = (status, message) => ({ status, body: { error: { message } } });
const isLong = ({ text }) => text.length > 10_000;

test.each([
  ['a wrong key', () => refusal(401, 'No.'), /^failed Model scripted: .*API key/],
  ['ignoring tools', ({ body }) => body.tools && 'It is sunny.', /^failed .*tools: .*toolCalls to 'json'/],
  [
    'refusing tools',
    ({ body }) => body.tools && refusal(400, 'This model does not support tools'),
    /^warning .*tools: .*toolCalls to 'json'/,
  ],
  [
    "refusing a tool's result",
    ({ body }) => (body.messages.at(-1).role === 'tool' ? refusal(400, 'Roles must alternate') : undefined),
    /^failed .*tools: .*Roles must alternate/,
  ],
  [
    'broken streams',
    ({ body }) => (body.stream ? refusal(502, 'Bad gateway') : undefined),
    /^failed .*tools: .*Bad gateway/,
  ],
  ['prose for JSON', ({ text }) => (text.includes('sum') ? 'Five.' : undefined), /^failed .*structured output: /],
  [
    'ignoring response_format',
    ({ text }) => (text.includes('sum') && !text.includes('JSON Schema') ? 'Five.' : undefined),
    /^warning .*structured output: .*response_format/,
  ],
  [
    'silent truncation',
    (request) =>
      isLong(request)
        ? { text: capableModel({ ...request, text: request.text.slice(-16_000) }), usage: { input: 4_096, output: 9 } }
        : undefined,
    /^failed .*window: .*4,096 tokens.*OLLAMA_CONTEXT_LENGTH/,
  ],
  [
    'a small context',
    (request) => (isLong(request) ? refusal(400, 'The maximum context length is 2048 tokens') : undefined),
    /^failed .*window: It refused .*128,000 tokens, by default/,
  ],
])('a model with %s gets one finding, which says what to change', async (_, fault, expected) => {
  const findings = await findingsOf(fault);
  expect(findings.filter((line) => !line.startsWith('ok'))).toEqual([expect.stringMatching(expected)]);
});

test('the long prompt stays inside a stated window, and fills it only on request', async () => {
  const atMost = (chars) => (request) => (request.text.length > chars ? refusal(400, 'prompt is too long') : undefined);
  expect((await findingsOf(atMost(12_000), { window: 2_048 })).at(-1)).toMatch(/^ok/);
  expect((await findingsOf(atMost(50_000), { window: 32_000 })).at(-1)).toMatch(/^ok/);
  expect((await findingsOf(atMost(50_000), { window: 32_000 }, true)).at(-1)).toMatch(/^failed/);
});

test("each role's model and each fallback is found once, and a function gets the context", () => {
  const model = { default: { name: 'small', fallback: 'spare' }, planner: 'large' };
  const agents = [
    { name: 'a', model, observer: { model: 'strict' }, embeddingModel: 'vectors' },
    { name: 'b', model: ({ tenant }) => tenant.model },
  ];
  const { models, findings } = findModels(agents);
  expect(models.map(({ config, callsTools }) => [config.name, callsTools])).toEqual([
    ['vectors', false],
    ['large', false],
    ['small', true],
    ['spare', true],
    ['strict', false],
  ]);
  expect(findings).toMatchObject([{ status: 'warning', message: expect.stringContaining('--context') }]);
  expect(findModels(agents, { tenant: { model: 'own' } }).models.at(-1).config.name).toBe('own');
});

test('AI SDK models are checked once each, with requests that their providers take', async () => {
  const script = ({ body }) => {
    const text = JSON.stringify(body);
    if (body.requests) return { embeddings: body.requests.map(() => ({ values: [3, 4] })) };
    if (text.includes('Sunny')) return 'It is sunny.';
    if (body.tools) return { calls: [{ name: 'get_weather', args: { city: 'Paris' } }] };
    return text.includes('sum') ? '{"sum":5}' : text.match(/\d{6}/g).join(' ');
  };
  const [first, second] = [await claude(script), await gemini(script)];
  const revoked = await claude(() => ({ status: 401, body: anthropicError('invalid x-api-key') }));
  const fallback = { provider: second.model, window: 4_000, fallback: { provider: revoked.model, name: 'revoked' } };
  const model = () => ({ provider: Object.create(first.model), fallback });
  const { models } = findModels([{ name: 'a', model, embeddingModel: second.embedding }]);
  const findings = (await Promise.all(models.map((used) => checkModel(used, false)))).flat();
  expect(findings).toHaveLength(1 + 4 + 4 + 1);
  expect(findings.filter(({ status }) => status !== 'ok')).toEqual([
    { check: 'Model revoked', status: 'failed', message: expect.stringContaining('has no valid credentials') },
  ]);
  expect([...first.refused, ...second.refused]).toEqual([]);
});
