import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { defineTool } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { apiKey, awkwardValues, awsKeyId, presigned } from '../../platform/redaction/generated-values.js';
import { chain, nextWait, startTask } from '../../support/harness.js';

const tool = (name, run, rest = {}) =>
  defineTool({ name, description: `Runs ${name}.`, effect: 'read', input: z.object({}), run, ...rest });

/** Later steps get large integers and dates as text. */
const asJson = (value) => JSON.stringify(value, (_key, inner) => (typeof inner === 'bigint' ? `${inner}` : inner));

const moreLeaves = [fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n }), fc.date({ noInvalidDate: true })];
const generate = (seed, numRuns, piece) =>
  fc.sample(awkwardValues({ morePieces: [piece], moreLeaves }), { seed, numRuns });

/** A write that returns the generated values in turn, and keeps what it and its undo get. */
function recorder(values) {
  const seen = { written: [], undone: [], outputs: [] };
  const run = ({ index, value }) => {
    seen.written[index] = asJson(value);
    return values[index];
  };
  const compensate = ({ index, value }, output) => {
    seen.undone[index] = asJson(value);
    seen.outputs[index] = output;
  };
  const input = z.object({ index: z.number(), value: z.unknown() });
  return { seen, save: tool('save', run, { effect: 'write', input, compensate }) };
}

/** `serving` gives the options of a worker with a new store. */
export function testGeneratedValues(serving) {
  test('values go unchanged through references, a model, a write, its undo and the result', async () => {
    const values = generate(22, 150, presigned);
    // Several values share a call, which keeps the test quick.
    const groups = Array.from({ length: 15 }, (_, index) => values.slice(index * 10, index * 10 + 10));
    const { seen, save } = recorder([...groups, ...groups]);
    // It copies what it was shown, as a model that passes a value on does.
    const model = await scriptedModel(({ body, text }) => {
      if (body.messages.some(({ role }) => role === 'tool')) return 'Saved.';
      const calls = [...text.matchAll(/\{"index":(\d+),"value":(.*?),"end":"here"\}/gs)];
      const toolCalls = calls.map(([, index, value]) => ({
        name: 'save',
        args: `{"index":${Number(index) + groups.length},"value":${value}}`,
      }));
      return { toolCalls };
    });
    onTestFinished(() => model.close());
    const list = tool('list', () => groups.map((value, index) => ({ index, value, end: 'here' })));
    const forEach = '{{steps.list}}';
    const plan = chain(
      { id: 'list', tool: 'list' },
      { id: 'planned', tool: 'save', forEach, args: { index: '{{item.index}}', value: '{{item.value}}' } },
      { id: 'chosen', instruction: 'Save {{item}}', forEach, tools: ['save'] },
      { id: 'hold', tool: 'hold' },
    );
    const tools = [list, save, tool('hold', () => null, { approval: true })];
    const { task } = await startTask({ tools, model: model.config }, { plan }, await serving());
    await Promise.race([nextWait(task), task.result().then(({ reason }) => expect(reason?.code).toBe('aborted'))]);
    await task.abort();
    const { output } = await task.result({ unmask: true });

    const replies = model.requests.flatMap(({ body }) => body.messages.filter(({ role }) => role === 'tool'));
    expect(replies).toHaveLength(groups.length);
    const expected = [...groups, ...groups].map(asJson);
    expect(seen.written).toEqual(expected);
    expect(seen.undone).toEqual(expected);
    expect(seen.outputs.map(asJson)).toEqual(expected);
    expect(seen.outputs.flat().map((value) => typeof value)).toEqual(
      [...values, ...values].map((value) => typeof value),
    );
    expect(asJson(output.planned)).toBe(asJson(groups));
    expect(JSON.stringify(model.requests)).not.toContain(awsKeyId);
  });

  test('a value with a known credential in it arrives unchanged, or is refused before any effect', async () => {
    const values = [{ [apiKey]: 1 }, `{"a": "${apiKey}"}`, ...generate(23, 20, ` ${apiKey} `)];
    const { seen, save } = recorder(values.map(() => null));
    const steps = values.map((_, index) => ({
      id: `save${index}`,
      tool: 'save',
      args: { index, value: `{{steps.list[${index}]}}` },
      onError: 'continue',
    }));
    const request = { plan: { steps: [{ id: 'list', tool: 'list' }, ...steps] }, limits: { maxIterations: 0 } };
    const { task } = await startTask({ tools: [tool('list', () => values), save] }, request, await serving());
    const outcomes = (await task.result()).steps.slice(1).map(({ error }, index) => [error?.code, seen.written[index]]);
    expect(outcomes).toEqual(
      values.map(asJson).map((json) => (json.includes(apiKey) ? ['masked_credential', undefined] : [undefined, json])),
    );
  });
}
