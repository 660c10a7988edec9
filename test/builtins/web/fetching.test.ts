import { brotliCompressSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { webCollect } from '../../../src/builtins/web/web-collect.js';
import { parseAddress } from '../../../src/platform/web/address.js';
import { call, collect, collector, html, read, reply, serve } from './serve.js';

const failure = (retryable: boolean, words: string) => ({ retryable, message: expect.stringContaining(words) });
const signInForm = '<form><label>Email <input></label><label>Password <input type=password></label></form>';

describe('private addresses', () => {
  test('are refused by default, however they are written, and nothing is sent', async () => {
    const { port, requests } = await serve({ '/': 'Internal' });
    for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]']) {
      await expect(call(webCollect(), { url: `http://${host}:${port}/` })).rejects.toMatchObject(
        failure(false, 'private address'),
      );
    }
    expect(requests).toEqual([]);
  });

  test('an allowed origin cannot redirect to one that is not', async () => {
    const inner = await serve({ '/': 'Internal' });
    const { origin } = await serve({
      '/': 'Public',
      '/header': reply(302, { location: inner.origin }),
      '/meta': `<meta http-equiv=refresh content="0; url=${inner.origin}">`,
    });
    const tool = webCollect({ allowPrivate: [`${origin}/`] });
    expect((await call(tool, { url: origin })).text).toBe('Public');
    for (const path of ['/header', '/meta']) {
      await expect(call(tool, { url: origin + path })).rejects.toMatchObject(failure(false, 'private address'));
    }
    expect(inner.requests).toEqual([]);
  });

  test('a mistaken allowPrivate is refused when the tool is made', () => {
    expect(() => webCollect({ allowPrivate: ['localhost:3000'] })).toThrow('list of origins');
  });
});

describe('addresses', () => {
  test.each([
    ['example.com/a#b', 'https://example.com/a'],
    ['example.com:8443', 'https://example.com:8443/'],
    [' localhost:3000/a ', 'http://localhost:3000/a'],
    ['127.0.0.1:81', 'http://127.0.0.1:81/'],
    ['HTTP://Example.com', 'http://example.com/'],
  ])('%s is read as %s', (typed, meant) => {
    expect(parseAddress(typed).href).toBe(meant);
  });

  test.each(['file:///notes.html', 'data:text/html,a', './page.html', 'two words', 'https://ada:hunter2@example.com'])(
    '%s is refused',
    (address) => {
      expect(() => parseAddress(address)).toThrow(expect.objectContaining({ retryable: false }));
      expect(() => parseAddress(address)).not.toThrow('hunter2');
    },
  );
});

describe('failures', () => {
  test.each([
    [503, true],
    [500, true],
    [429, true],
    [408, true],
    [400, false],
    [401, false],
    [403, false],
    [404, false],
    [410, false],
  ])('status %i: retryable is %s', async (status, retryable) => {
    const { origin } = await serve({ '/': reply(status) });
    await expect(collect(origin)).rejects.toMatchObject(failure(retryable, String(status)));
  });

  test('Retry-After is passed on, in seconds or as a date', async () => {
    const { origin } = await serve({
      '/seconds': reply(429, { 'retry-after': '7' }),
      '/date': reply(503, { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() }),
    });
    await expect(collect(`${origin}/seconds`)).rejects.toMatchObject({ retryAfter: 7000 });
    expect((await collect(`${origin}/date`).catch((error) => error)).retryAfter).toBeGreaterThan(3_000_000);
  });

  test('a body that stalls or breaks off may be retried, and is never read as a page', async () => {
    const { origin } = await serve({
      '/stalls': (_request, response) => response.writeHead(200, html).write('<p>Half'),
      '/breaks': (_request, response) => response.writeHead(200, html).write('<p>Half', () => response.destroy()),
    });
    const stalled = call(collector, { url: `${origin}/stalls` }, AbortSignal.timeout(200));
    await expect(stalled).rejects.toMatchObject(failure(true, 'in time'));
    await expect(collect(`${origin}/breaks`)).rejects.toMatchObject({ retryable: true });
  });

  test.each([
    ['a PDF', reply(200, { 'content-type': 'application/pdf' }, '%PDF'), 'not an HTML page'],
    ['an empty page', '', 'no text'],
    ['a script shell', '<title>App</title><div id=root></div><script>start()</script>', 'JavaScript'],
    ['an error with status 200', '<title>Page not found | Acme</title><p>Sorry.', 'no page at'],
    ['a redirect loop', reply(302, { location: '/' }), 'more than 5 times'],
    ['a redirect to a file', reply(302, { location: 'file:///notes.html' }), 'Only http'],
    [
      'a small download that unpacks large',
      reply(200, { 'content-encoding': 'gzip' }, gzipSync(' '.repeat(2e7))),
      '5 MB',
    ],
    ['deep nesting', '<div>'.repeat(100_000), 'nested more than'],
    ['countless elements', '<br>'.repeat(250_000), 'elements'],
  ])('%s is refused for good', async (_name, route, words) => {
    const { origin } = await serve({ '/': route });
    await expect(collect(origin)).rejects.toMatchObject(failure(false, words));
  });
});

describe('login pages', () => {
  test.each([
    ['a bare form', `<h1>Welcome back</h1>${signInForm}`],
    ['a form among advertising', `<title>Sign in | Acme</title>${signInForm}<ul>${'<li>We are great'.repeat(60)}</ul>`],
    [
      'a form laid out as a table',
      '<form><table><tr><td>User<td><input><tr><td>Password<td><input type=PASSWORD></table>',
    ],
  ])('%s is refused', async (_name, page) => {
    await expect(read(page)).rejects.toMatchObject(failure(false, 'not public'));
  });

  test('a redirect to a sign-in page is refused, even one that asks for no password yet', async () => {
    const { origin } = await serve({ '/': reply(302, { location: '/login?next=/' }), '*': '<p>Your email <input>' });
    await expect(collect(origin)).rejects.toMatchObject(failure(false, 'redirects to the sign-in page'));
  });

  test.each([
    ['in its header', `<header>${signInForm}</header><h1>Atlas</h1><p>A map.</p>`],
    ['beside its facts', `<h1>Atlas</h1>${signInForm}<table><tr><th>Price<td>$4</table>`],
    ['below its text', `<h1>Atlas</h1><p>${'It draws maps. '.repeat(20)}</p>${signInForm}`],
  ])('a public page with a login box %s is read', async (_name, page) => {
    const { text } = await read(page);
    expect(text).toContain('Atlas');
    expect(text).not.toContain('Password');
  });
});

test('compression and the charset of a header or a meta tag are honoured', async () => {
  const plain = { 'content-type': 'text/html' };
  const { origin } = await serve({
    '/header': reply(200, { 'content-type': 'text/html; charset="ISO-8859-1"' }, Buffer.from('café', 'latin1')),
    '/meta': reply(200, plain, Buffer.from('<meta charset=windows-1252>café', 'latin1')),
    '/gzip': reply(200, { ...plain, 'content-encoding': 'gzip' }, gzipSync('café')),
    '/br': reply(200, { 'content-encoding': 'br' }, brotliCompressSync('café')),
  });
  for (const path of ['/header', '/meta', '/gzip', '/br']) expect((await collect(origin + path)).text).toBe('café');
});
