import { expect, test } from 'vitest';
import type { Tool } from '../../../src/define/tools/tool.js';
import { collector, find, reply, serve } from './serve.js';

const link = (path: string, text: string) => `<a href="${path}">${text}</a>`;

/** A site whose home page links to each page, under that page's title. */
function siteOf(titles: Record<string, string>) {
  const entries = Object.entries(titles);
  return serve({
    '/': `<nav>${entries.map(([path, title]) => link(path, title)).join('')}</nav>`,
    ...Object.fromEntries(entries.map(([path, title]) => [path, `<h1>${title}</h1><p>At ${path}`])),
  });
}

test.each([
  ['/products/atlas', '/catalog/atlas', { '/catalog/atlas-pro': 'Atlas Pro', '/catalog/atlas': 'Atlas' }],
  ['/products/atlas.html', '/p/1042', { '/p/1041': 'Borealis', '/p/1042': 'Atlas' }],
  ['/note-well/index.php', '/apps/notewell', { '/apps/notewell': 'Notewell', '/blog/notewell': 'Notewell' }],
  ['/atlas/pricing', '/shop/atlas/pricing', { '/pricing': 'Pricing', '/shop/atlas/pricing': 'Pricing' }],
  ['/atlas-pricing', '/atlas/pricing', { '/borealis/pricing': 'Pricing', '/atlas/pricing': 'Pricing' }],
  ['/item.php?id=atlas', '/atlas', { '/atlas': 'Atlas' }],
  ['/maps/atlas', '/atlas', { '/atlas': 'Atlas' }],
  ['/old/地图', '/new/%E5%9C%B0%E5%9B%BE', { '/new/%E5%9C%B0%E5%9B%BE': '地图' }],
])('%s is found at %s', async (from, to, titles) => {
  const { origin } = await siteOf(titles);
  const page = await find(origin + from);
  expect(page).toMatchObject({ url: origin + to, movedFrom: new URL(origin + from).href });
  expect((collector.fallback as Tool).correctedArgs?.({ url: origin + from }, page)).toEqual({ url: origin + to });
});

test.each([
  ['the only other product', '/products/atlas', { '/products/borealis': 'Borealis' }],
  ['a larger model', '/products/atlas', { '/products/atlas-pro': 'Atlas Pro' }],
  ['a smaller model', '/products/atlas-pro', { '/products/atlas': 'Atlas' }],
  ['the next version', '/products/atlas-2', { '/products/atlas-3': 'Atlas 3' }],
  ["another product's prices", '/atlas/pricing', { '/borealis/pricing': 'Pricing' }],
  ["another maker's product", '/acme/router', { '/zenith/router': 'Router' }],
  ['an article about it', '/products/atlas', { '/blog/atlas': 'Atlas' }],
  ['one of two namesakes', '/atlas', { '/maps/atlas': 'Atlas', '/books/atlas': 'Atlas' }],
])('%s is not taken for the page', async (_name, from, titles) => {
  const { origin } = await siteOf(titles);
  await expect(find(origin + from)).rejects.toMatchObject({ retryable: false, message: expect.stringContaining(from) });
});

test("the search follows the error page's navigation, past a stale link", async () => {
  const { origin } = await serve({
    '/products/atlas': reply(302, { location: '/404.html' }),
    '/things': link('/products/atlas', 'Atlas') + link('/things/atlas', 'Read more'),
    '/things/atlas': '<h1>Atlas</h1>',
    '*': reply(404, {}, `<nav>${link('/things', 'What we make')}</nav>`),
  });
  expect((await find(`${origin}/products/atlas`)).url).toBe(`${origin}/things/atlas`);
});

test('the search is bounded, stays on the site, and follows no link that acts', async () => {
  const other = await serve({ '*': '<h1>Atlas</h1>' });
  const many = Array.from({ length: 100 }, (_, index) => link(`/page-${index}`, 'More')).join('');
  const { origin, requests } = await serve({
    '/products/atlas': reply(410),
    '/away/atlas': reply(302, { location: other.origin }),
    '*': link('/logout', 'Leave') + link(`${other.origin}/atlas`, 'Atlas') + link('/away/atlas', 'Atlas') + many,
  });
  await expect(find(`${origin}/products/atlas`)).rejects.toThrow('no page that is clearly');
  expect(other.requests).toEqual([]);
  expect(requests).not.toContain('/logout');
  expect(requests.length).toBeLessThanOrEqual(20);
});

test.each([401, 503])('status %i starts no search, and stays the stated cause', async (status) => {
  const { origin, requests } = await serve({ '*': reply(status) });
  await expect(find(`${origin}/atlas`)).rejects.toThrow(String(status));
  expect(requests).toEqual(['/atlas']);
});
