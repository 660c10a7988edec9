import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../../support/manual.js';
import { completion } from '../model/servers.js';
import { proxyTo } from './proxy-server.js';

const run = promisify(execFile);

// In a process of its own, because Node reads NODE_EXTRA_CA_CERTS as it starts.
const program = `
  import { webCollect } from './dist/builtins/web/web-collect.js';
  import { complete } from './dist/platform/model/complete.js';
  const read = (url) => webCollect({ allowPrivate: true }).run({ url }, { signal: AbortSignal.timeout(60_000) });
  const ask = (baseURL) => complete({ name: 'any', baseURL }, { messages: [{ role: 'user', content: 'Hello' }] });
  const outcomes = [];
  for (const origin of process.argv.slice(1))
    for (const use of [read, ask]) outcomes.push(await use(origin).then(({ text }) => text, ({ message }) => message));
  console.log(JSON.stringify(outcomes));
`;

test('pages and models are reached through HTTPS_PROXY, and their certificates are still checked', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const options = '-x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost'.split(' ');
  await run('openssl', ['req', ...options, '-keyout', key, '-out', cert]);
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, ({ method, headers }, response) =>
    response.end(method === 'POST' ? completion : `<p>This is ${headers.host}.</p>`),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const proxy = await proxyTo(port);

  const hosts = [`localhost:${port}`, `127.0.0.1:${port}`];
  const { stdout } = await run(
    process.execPath,
    ['--input-type=module', '-e', program, ...hosts.map((host) => `https://${host}`)],
    { cwd: root, env: { ...process.env, HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: cert } },
  );
  const wrongName = expect.stringContaining('does not match certificate');
  expect(JSON.parse(stdout)).toEqual([`This is ${hosts[0]}.`, 'Hi there', wrongName, wrongName]);
  expect(proxy.seen.map(({ url }) => url)).toEqual([hosts[0], hosts[0], hosts[1], hosts[1]]);
});
