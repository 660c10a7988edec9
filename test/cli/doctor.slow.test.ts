import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { capableModel } from './doctor-model.js';
import { projectForTest } from './project.js';

const mcpServer = fileURLToPath(new URL('../builtins/mcp/modern-server.mjs', import.meta.url));
const imports = "import { defineAgent } from 'ynuo';\nimport { mcpTools } from 'ynuo/tools';\n";

async function modelWith(script) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  return model;
}

/** The address of a server that hangs up on everyone. */
async function brokenAddress() {
  // Not at once: a process's first fetch misses a close that comes while undici still loads its parser, and hangs.
  const server = createServer((socket) => socket.once('data', () => socket.destroy())).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test('a sound project passes every check, and is left as it was', async () => {
  const project = projectForTest({ embedded: true });
  const { config } = await modelWith(capableModel);
  const source = { name: 'files', command: process.execPath, args: [mcpServer], defaults: { effect: 'read' } };
  project.write(
    'ynuo.config.ts',
    `${imports}export default defineAgent({ name: 'clerk', model: ${JSON.stringify(config)}, tools: [mcpTools(${JSON.stringify(source)})] });`,
  );
  const { code, stdout } = await project.ynuo('doctor');
  expect(stdout).toMatch(/^ok +MCP server files: It gives 1 tool.*window: It read all.*0 failures and 0 warnings/ms);
  expect([code, project.has('.ynuo')]).toEqual([0, false]);
});

test('each of many faults is reported with its remedy, and no secret is printed', async () => {
  const project = projectForTest();
  const address = await brokenAddress();
  const secrets = ['key-of-the-model', 'key-of-the-gateway', 'password-of-postgres', 'token-of-the-tracker'];
  const { config } = await modelWith(() => ({
    status: 401,
    body: { error: { message: `No ${secrets.slice(0, 2)}` } },
  }));
  const fallback = { ...(await modelWith(capableModel)).config, name: 'spare' };
  const model = { ...config, apiKey: secrets[0], headers: { 'x-gateway': secrets[1] }, fallback };
  const source = { name: 'tracker', url: `http://${address}/mcp?token=${secrets[3]}` };
  project.write(
    '.env',
    `TEMPORAL_ADDRESS=${address}\nYNUO_DATABASE_URL=postgres://ynuo:${secrets[2]}@${address}/ynuo\nYNUO_LOG_LEVEL=loud\n`,
  );
  project.write(
    'ynuo.config.ts',
    `${imports}const member = defineAgent({ name: 'member', templates: [{ name: 'typo', steps: [{ id: 'a', tool: 'nope' }] }] });
    export default defineAgent({ name: 'clerk', team: [member], model: ${JSON.stringify(model)}, tools: [mcpTools(${JSON.stringify(source)})] });`,
  );
  const { code, stdout, stderr } = await project.ynuo('doctor', '--json');
  const { ok, checks } = JSON.parse(stdout);
  expect(Object.fromEntries(checks.map(({ check, status, message }) => [check, `${status} ${message}`]))).toMatchObject(
    {
      Config: expect.stringMatching(/^ok/),
      Settings: expect.stringMatching(/^failed YNUO_LOG_LEVEL/),
      Temporal: expect.stringMatching(/^failed .*TEMPORAL_ADDRESS/),
      Store: expect.stringMatching(/^failed .*YNUO_DATABASE_URL/),
      'MCP server tracker': expect.stringMatching(/^failed .*Check the server, and its "url" and credentials\.$/s),
      'Agent member': expect.stringMatching(/^failed The template "typo".*nope/s),
      'Model of member': expect.stringMatching(/^warning .*OPENAI_API_KEY/),
      'Model scripted': expect.stringMatching(/^failed .*apiKey/),
      'Model spare, window': expect.stringMatching(/^ok/),
    },
  );
  expect([code, ok]).toEqual([1, false]);
  for (const secret of secrets) expect(stdout + stderr).not.toContain(secret);
});

test('a config that cannot be loaded hides no other check', async () => {
  const project = projectForTest();
  project.write('ynuo.config.ts', "throw new Error('Not today.');");
  const { code, stdout } = await project.ynuo('doctor');
  expect(stdout).toMatch(/^failed +Config: .*Not today.*^ok +Temporal.*^ok +Store/ms);
  expect(code).toBe(1);
});

test('the writes and undos that would need a person after a crash are named', async () => {
  const project = projectForTest();
  const source = { name: 'remote', command: process.execPath, args: [mcpServer], prefix: 'remote_' };
  project.write(
    'ynuo.config.ts',
    `${imports}const tool = (name, more) => ({ name, description: name, input: { type: 'object' }, run() {}, ...more });
    const [reconcile, compensate] = [() => ({ outcome: 'unknown' }), () => {}];
    const tools = [
      tool('mail'),
      tool('read', { effect: 'read' }),
      tool('book', { reconcile, compensate }),
      tool('pay', { delivery: 'at-least-once', compensate, fallback: tool('spare') }),
      mcpTools(${JSON.stringify(source)}),
    ];
    export default defineAgent({ name: 'clerk', tools });`,
  );
  const { code, stdout } = await project.ynuo('doctor');
  const named = (what) => stdout.match(`warning +${what} of clerk: .*happened: (.*?)\\. Give`)[1].split(', ').sort();
  expect(named('Writes')).toEqual(['mail', expect.stringMatching(/^remote_/), 'spare']);
  expect([named('Undos'), code]).toEqual([['book'], 0]);
});
