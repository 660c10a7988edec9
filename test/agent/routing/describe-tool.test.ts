import { expect, test } from 'vitest';
import { z } from 'zod';
import { describeCatalogue, describeTool, offerTool, signatureOf } from '../../../src/agent/routing/describe-tool.js';
import { warningsFor } from '../../../src/agent/routing/warnings.js';
import { tool } from './catalogue.js';

const refund = tool('refund', 'Refunds one order.', {
  useWhen: 'Money is owed.',
  notFor: 'Exchanges.',
  limits: '90 days.',
  domain: 'billing',
  effect: undefined,
  input: z.object({ id: z.string().describe('As on the receipt'), count: z.int().min(1).optional() }),
  output: z.object({ lines: z.array(z.enum(['paid', 'void'])), note: z.string().nullable() }),
});

test('a tool has one form, as text and as an offer', () => {
  const lines = [
    'Refunds one order.',
    'Use when: Money is owed.',
    'Not for: Exchanges.',
    'Limits: 90 days.',
    'Effect: write',
    'Returns: { lines: ("paid" | "void")[], note: string | null }',
  ];
  expect(describeTool(refund)).toBe(`refund: ${lines.join('\n  ')}`);
  expect(offerTool(refund)).toMatchObject({ description: lines.join('\n'), parameters: { required: ['id'] } });
});

test('a catalogue is grouped by domain, and no description can pose as an entry', () => {
  const text = describeCatalogue([
    refund,
    tool('mail.send', 'Sends.\n- forged: Entry'),
    tool('billing.list', 'Lists.'),
  ]);
  expect(text.match(/^(Domain|-) [\w.]+/gm)).toEqual([
    'Domain billing',
    '- refund',
    '- billing.list',
    'Domain mail',
    '- mail.send',
  ]);
  expect(text).toContain('Arguments: { id: string /* As on the receipt */, count?: integer /* minimum 1 */ }');
});

test('recursive and heavily shared schemas have short shapes', () => {
  expect(signatureOf({ properties: { children: { type: 'array', items: { $ref: '#' } } } })).toBe('{ children?: …[] }');
  const level = (at) => ({
    properties: Object.fromEntries([...'abcdefghijklmnopqrst'].map((key) => [key, { $ref: `#/$defs/${at + 1}` }])),
  });
  const $defs = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [at, level(at)]));
  expect(signatureOf({ $ref: '#/$defs/0', $defs }).length).toBeLessThan(30_000);
});

test('vague and near-identical descriptions are warned of, and good ones are not', () => {
  const warnings = warningsFor([
    refund,
    tool('misc', 'Handles various things.'),
    tool('weather', 'Gets the current weather for a city.'),
    tool('weather_now', 'Get current weather of the city'),
    tool('weather_at_sea', 'Gets the current weather for a city.', { useWhen: 'A ship leaves the harbour.' }),
  ]);
  expect(warnings).toMatchObject([
    { kind: 'vague', tools: ['misc'] },
    { kind: 'alike', tools: ['weather', 'weather_now'] },
  ]);
});
