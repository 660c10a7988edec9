import dns from 'node:dns/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { webCollect } from '../../../src/builtins/web/web-collect.js';
import { complete } from '../../../src/platform/model/complete.js';
import { proxyFor } from '../../../src/platform/web/proxy.js';
import { guardedAddress } from '../../../src/platform/web/request.js';
import { call, collect, reply, serve } from '../../builtins/web/serve.js';
import { hello, scripted } from '../model/servers.js';
import { proxyTo } from './proxy-server.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const credentials = `Basic ${btoa('ann:p@ss')}`;
const page = '<title>Shop</title><p>Open all day.</p>';

test.each([
  ['', 'https://a.test', true],
  ['*', 'https://a.test', false],
  ['other.test, A.test', 'https://api.a.test', false],
  ['.a.test', 'https://a.test', false],
  ['a.test', 'https://nota.test', true],
  ['a.test:443', 'https://a.test', false],
  ['a.test:8443', 'https://a.test', true],
  ['127.0.0.0/8', 'https://127.1.2.3', false],
  ['127.0.0.0/24,127.0.0.0/99', 'https://127.1.2.3', true],
  ['::1', 'https://[::1]:8443', false],
  ['', 'http://a.test', false],
])('with NO_PROXY "%s", %s goes through HTTPS_PROXY: %s', (exempt, address, isProxied) => {
  vi.stubEnv('HTTPS_PROXY', 'proxy.test:3128');
  vi.stubEnv('NO_PROXY', exempt);
  expect(proxyFor(new URL(address))?.host).toBe(isProxied ? 'proxy.test:3128' : undefined);
});

test('a proxy that cannot be used is refused without its password', async () => {
  vi.stubEnv('HTTP_PROXY', 'socks5://ann:secret@127.0.0.1');
  const message = 'HTTP_PROXY must be an http(s) URL, such as http://proxy:3128.';
  await expect(complete((await scripted([])).config, hello)).rejects.toMatchObject({ message });
  await expect(collect((await serve({})).origin)).rejects.toMatchObject({ message, retryable: false });
});

test('a model is reached through the proxy, unless NO_PROXY lists it', async () => {
  const model = await scripted(() => 'Hi');
  const proxy = await proxyTo(new URL(model.url).port);
  vi.stubEnv('http_proxy', proxy.url);
  await complete(model.config, hello);
  vi.stubEnv('NO_PROXY', '127.0.0.1');
  await complete(model.config, hello);
  expect(model.requests).toHaveLength(2);
  expect(proxy.seen).toEqual([{ method: 'POST', url: `${model.url}/chat/completions`, credentials }]);
});

test('a page is read through the proxy, and a private one is refused before the proxy hears of it', async () => {
  const inner = await serve({ '/': page });
  const site = await serve({ '/': page, '/away': reply(302, { location: inner.origin }) });
  const proxy = await proxyTo(site.port);
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const tool = webCollect({ allowPrivate: [site.origin] });
  expect(await call(tool, { url: site.origin })).toMatchObject({ title: 'Shop' });
  for (const url of [inner.origin, `http://localhost:${inner.port}`, `${site.origin}/away`]) {
    await expect(call(tool, { url })).rejects.toThrow('is at a private address');
  }
  expect(proxy.seen).toEqual(Array(2).fill({ method: 'CONNECT', url: `127.0.0.1:${site.port}`, credentials }));
  expect(inner.requests).toEqual([]);
});

test("a proxy's refusal names the proxy and is not retried", async () => {
  const site = await serve({ '/': page });
  vi.stubEnv('HTTP_PROXY', (await proxyTo(site.port, 407)).url);
  await expect(collect(site.origin)).rejects.toMatchObject({
    message: expect.stringMatching(/^The proxy 127[\d.:]+ answered 407/),
    retryable: false,
  });
});

// Only the choice of address is tested here, and nothing is connected to.
test('the proxy is given the address that was checked, and no name that it could resolve to another', async () => {
  const open = { address: '93.184.216.34', family: 4 };
  vi.spyOn(dns, 'lookup')
    .mockResolvedValueOnce([open])
    .mockResolvedValueOnce([open, { address: '127.0.0.1', family: 4 }])
    .mockRejectedValueOnce(new Error('ENOTFOUND'));
  expect(await guardedAddress('shop.test', false)).toBe(open.address);
  await expect(guardedAddress('shop.test', false)).rejects.toThrow('private IP address');
  await expect(guardedAddress('shop.test', false)).rejects.toThrow('ENOTFOUND');
});
