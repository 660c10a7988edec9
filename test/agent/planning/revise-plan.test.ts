import { expect, test } from 'vitest';
import { fingerprintOf } from '../../../src/agent/effects/arguments/call-identity.js';
import { revisePlan } from '../../../src/agent/planning/revise-plan.js';
import { countTokens } from '../../../src/platform/model/tokens.js';
import { goals, progress, recordCall, setUp } from '../support.js';

const order = { id: 'order', goal: 'g', tool: 'find_order', args: { id: 7 } };
const search = { id: 'search', goal: 'g', tool: 'search_orders', args: { query: 'seven' } };
const mail = { id: 'mail', goal: 'g', tool: 'send_mail', args: { to: '{{steps.order.email}}', text: 'Hello' } };
const code = (...lines) => ({ code: lines, answer: '' });
const rows = [
  [order, 'completed', { total: 120, email: 'ana' }],
  [search, 'failed'],
  [mail, 'pending'],
];
const revision = (more = {}) =>
  progress(rows, { cause: 'signal', reason: 'Be brief', output: '{{steps.mail}}', ...more });

async function recordMail(task, stepId) {
  const args = { to: 'ana', text: 'Hello' };
  const fingerprint = fingerprintOf('send_mail', args);
  await recordCall(task, { tool: 'send_mail', effect: 'write', args, output: null, fingerprint, stepId });
}

test("a caller's whole plan yields only its new steps, with no model, and keeps an output that resolves", async () => {
  const { task } = await setUp();
  const { plan } = await revisePlan(task, revision({ plan: { steps: [order, mail] } }));
  expect(plan).toEqual({ goals, steps: [mail], output: '{{steps.mail}}' });
  const renamed = await revisePlan(task, revision({ plan: { steps: [{ ...mail, id: 'note' }] } }));
  expect(renamed.plan.output).toBeUndefined();
});

test.each([
  [
    {
      steps: [
        { ...order, args: { id: 8 } },
        { ...mail, tool: 'mial' },
      ],
    },
    /already run.*unknown tool/s,
  ],
  [{ steps: [{ ...mail, requires: ['search'] }] }, /"search", which failed/],
  [{ steps: [mail], output: '{{steps.search}}' }, /output needs "search"/],
  [{ steps: [null], goals: [null] }, /must be an object/],
  ['do better', /must be an object/],
])("a caller's unsound revision is refused with its problems (%#)", async (plan, message) => {
  const { task } = await setUp();
  await expect(revisePlan(task, revision({ plan }))).rejects.toMatchObject({
    code: 'invalid_plan',
    message: expect.stringMatching(message),
  });
});

test('a repeated write is refused unless the repeat is meant', async () => {
  const { task } = await setUp();
  await recordMail(task, 'order');
  const each = { ...mail, forEach: ['bo', 'ana'], args: { to: '{{item}}', text: 'Hello' } };
  for (const step of [mail, each]) {
    await expect(revisePlan(task, revision({ plan: { steps: [step] } }))).rejects.toThrow(/would repeat/);
  }
  const { plan } = await revisePlan(task, revision({ plan: { steps: [{ ...mail, repeat: true }] } }));
  expect(plan.steps).toHaveLength(1);
});

test('the planner is told of the writes of failed steps, and gets a repeat of one back', async () => {
  const other = { ...mail, args: { to: 'ana', text: 'Sorry' } };
  const { task, requests } = await setUp(
    ['Hello', 'Sorry'].map((text) => code(`mail = send_mail({to: 'ana', text: '${text}'})`)),
  );
  await recordMail(task, 'search');
  expect((await revisePlan(task, revision())).plan.steps).toMatchObject([{ args: other.args }]);
  expect(requests[0].text).toMatch(/120.*search broke.*Writes that failed steps made.*"to":"ana".*Be brief/s);
  expect(requests[1].text).toContain('would repeat');
});

test("a model's step gets another ID where its own is taken", async () => {
  const { task, decisions } = await setUp([
    code(
      '// Search by number',
      "search = search_orders({query: '7'})",
      "mail = send_mail(order.email, 'Hello')",
      'return search',
    ),
  ]);
  const { plan, needsAnswer } = await revisePlan(task, revision({ cause: 'failure' }));
  expect(plan).toMatchObject({
    goals,
    steps: [{ id: 'search_2' }, { id: 'mail', requires: ['search_2'], args: { to: '{{js: steps.order.email}}' } }],
    output: '{{steps.search_2}}',
  });
  expect(needsAnswer).toBe(true);
  expect(await decisions()).toMatchObject([{ action: 'replan', reason: 'Search by number' }]);
});

test('a failure is not passed over with no steps, and the model may give up', async () => {
  const { task } = await setUp([{ code: [], answer: 'Done.' }, code("$giveUp('The order does not exist.')")]);
  await expect(revisePlan(task, revision({ cause: 'failure' }))).rejects.toMatchObject({
    code: 'gave_up',
    message: 'The order does not exist.',
  });
});

test('the prompt stays in the window after 10,000 finished steps', async () => {
  const many = Array.from({ length: 10_000 }, (_, id) => [
    { ...search, id: `s${id}` },
    'completed',
    'found it '.repeat(100),
  ]);
  const { task, requests } = await setUp([code("search_orders({query: 'seven'})")]);
  await revisePlan(task, progress(many, { cause: 'signal', reason: 'Once more' }));
  expect(countTokens(requests[0].text)).toBeLessThanOrEqual(8_192 * 0.65);
  expect(requests[0].text).toMatch(/Settle order 7.*earlier steps are not shown.*s9999:/s);
});
