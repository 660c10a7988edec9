import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { operateProcess } from 'ynuo/tools';
import gather from '../../examples/gather/ynuo.config.js';
import write from '../../examples/write/ynuo.config.js';
import { nextWait, serve, statuses } from '../support/harness.js';

const home = mkdtempSync(join(tmpdir(), 'ynuo-shop-'));
afterAll(() => rmSync(home, { recursive: true, force: true }));
vi.stubEnv('YNUO_HOME', home);
const { default: shop } = await import('../../examples/process/ynuo.config.js');
vi.unstubAllEnvs();

test('gathering reports each record with its source, and names the source that failed', async () => {
  const { ynuo } = await serve(gather);
  const sources = ['node_modules/zod', 'nowhere', 'node_modules/yaml'];
  const { output } = await (await ynuo.start({ template: 'gather_information', inputs: { sources } })).result();
  expect(output).toMatch(/\| License +\| MIT +\| ISC +\|/);
  expect(output).toContain('For zod: node_modules/zod');
  expect(output).toContain('Could not be read: nowhere');
});

test('writing keeps the style from the outline and the check, and polishes with the corrections', async () => {
  const model = await scriptedModel(['OUTLINE', 'DRAFT', 'CORRECTIONS', 'The notice.']);
  onTestFinished(model.close);
  const { ynuo } = await serve({ ...write, model: model.config });
  const inputs = { topic: 'Maintenance', facts: ['FACTS'], style: 'STYLE' };
  const result = await (await ynuo.start({ template: 'write_content', inputs })).result();
  expect(result).toMatchObject({ status: 'done', output: 'The notice.' });
  const seen = model.requests.map(({ text }) =>
    ['FACTS', 'STYLE', 'OUTLINE', 'DRAFT', 'CORRECTIONS'].filter((word) => text.includes(word)).join(' '),
  );
  expect(seen).toEqual(['FACTS', 'FACTS STYLE OUTLINE', 'FACTS DRAFT', 'FACTS STYLE DRAFT CORRECTIONS']);
});

describe('a process', () => {
  const books = (order: string) => readdirSync(home, { recursive: true }).filter((file) => file.includes(`${order}.`));

  async function order(order: string, amount: number, { permissions = ['payments'], model = undefined } = {}) {
    const { ynuo } = await serve({ ...shop, model });
    return ynuo.start({ template: 'order', inputs: { order, amount }, principal: { id: 'ada', permissions } });
  }

  test('waits for approval, then acts and confirms', async () => {
    const task = await order('A1', 200);
    const wait = await nextWait(task);
    expect(books('A1')).toHaveLength(1);
    await task.approve(wait.id, { by: 'grace' });
    expect((await task.result()).output).toEqual({ reserve: { status: 'reserved' }, pay: { status: 'paid' } });
  });

  test('stops at a failed check and rolls back, without asking a model for a way round', async () => {
    const model = await scriptedModel([]);
    onTestFinished(model.close);
    const result = await (await order('A2', 900, { model: model.config })).result();
    expect(result.reason?.message).toContain('over_limit');
    expect(statuses(result)).toMatchObject({ reserve: 'compensated', check_pay: 'failed' });
    expect(books('A2')).toEqual([]);
    expect(model.requests).toEqual([]);
  });

  test('does nothing for a principal who lacks a permission', async () => {
    const result = await (await order('A3', 40, { permissions: [] })).result();
    expect(result).toMatchObject({ status: 'failed', effects: [] });
    expect(result.reason?.message).toContain('payments');
  });

  test('refuses a check that could never fail', () => {
    const call = { tool: 'look' };
    expect(() => operateProcess({ actions: [{ check: call, act: call, confirm: call }] })).toThrow('actions[0].check');
  });
});
