import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { fixture, scratchFolder } from '../builtins/mcp/servers.js';

const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const config = `
import { mcpTools } from 'ynuo/tools';
const tool = (name, description, rules) => ({ name, description, input: { type: 'object' }, run() {}, ...rules });
const rules = { once: () => 1, caps: [{ name: 'daily', max: 5, per: '1d' }], approval: { approvers: 2 } };
export default {
  name: 'shop',
  tools: [
    tool('billing.refund', 'Gives the money for an order back.\\u001b[2J', rules),
    tool('billing.repay', 'Give back the money of an order\\u001b[2J'),
    mcpTools(${JSON.stringify(fixture())}),
  ],
};`;

function ynuoTools(...args) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'ynuo.config.mjs'), config);
  return promisify(execFile)(process.execPath, [main, 'tools', ...args], { cwd, env: {} });
}

test('ynuo tools lists by domain and warns on standard error', async () => {
  const { stdout, stderr } = await ynuoTools();
  expect(stdout.trimEnd().split('\n')).toEqual([
    'shop: 3 tools',
    '  billing',
    '    billing.refund (write): Gives the money for an order back.',
    '    billing.repay (write): Give back the money of an order',
    '  fixture',
    '    inspect (write): inspect',
  ]);
  expect(stderr).toContain('"inspect" has a vague description');
});

test('ynuo tools searches, as JSON', async () => {
  const { stdout } = await ynuoTools('refund my order', '--count', '1', '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    tools: [
      {
        agent: 'shop',
        name: 'billing.refund',
        domain: 'billing',
        effect: 'write',
        once: true,
        caps: [{ name: 'daily', max: 5, per: '1d' }],
        approval: { approvers: 2 },
      },
    ],
    warnings: [{ kind: 'alike', tools: ['billing.refund', 'billing.repay'] }],
  });
});

test('ynuo tools refuses a bad limit as bad usage', async () => {
  await expect(ynuoTools('refund', '--count', 'many')).rejects.toMatchObject({ code: 2 });
});
