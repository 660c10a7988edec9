import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { faults, products } from '../../examples/compare/products.mjs';
import { serveSite } from '../../examples/compare/site.mjs';
import { newFolder, start } from './start-main-job.js';

async function siteWith(options) {
  const site = await serveSite({ products, ...options });
  onTestFinished(site.close);
  return site;
}

test("the second run goes straight to the moved page's new address", async () => {
  const { urls, requests } = await siteWith({ faults });
  const folder = newFolder();
  await start(['--allow-private', ...urls], folder);
  const earlier = requests.length;
  expect(requests.map(({ status }) => status)).toEqual(expect.arrayContaining([503, 404]));
  const { stdout } = await start(['--allow-private', ...urls], folder);
  expect(stdout).toContain('| Storage | 10 GB | 100 GB | 1 TB |');
  expect(
    requests
      .slice(earlier)
      .map(({ path }) => path)
      .sort(),
  ).toEqual(['/catalog/marrowby', '/products/fernpad', '/products/quillow']);
});

test('a page that fails is named with its cause, and the others are kept', async () => {
  const { urls } = await siteWith({ faults: [{ path: '/products/fernpad', status: 401 }] });
  const typed = urls.map((url) => url.replace('http://', ''));
  const { status, stdout, stderr } = await start(['--csv', '--allow-private', ...typed]);
  expect(status, stderr).toBe(0);
  expect(stdout).toContain(`Feature,Quillow,Marrowby,${typed[1]}\n`);
  expect(stdout).toContain('could not be read');
  expect(stderr).toContain('is not public (HTTP 401)');
});

test('when every page fails, so does the job, and it says why', async () => {
  const { urls, requests } = await siteWith({});
  const { status, stderr } = await start(urls);
  expect(status).toBe(1);
  expect(stderr).toContain('private address');
  expect(stderr).toContain('--allow-private');
  expect(requests).toEqual([]);
});

test('a model named in .env plans the job', async () => {
  const code = ['pages = inputs.sources.map(url => web_collect({url}))', "return '' + make_table({pages})"];
  const model = await scriptedModel([{ json: { code } }]);
  onTestFinished(model.close);
  const folder = newFolder();
  writeFileSync(join(folder, '.env'), `OPENAI_BASE_URL=${model.url}\nYNUO_MODEL=scripted\n`);
  const { status, stdout, stderr } = await start([], folder);
  expect(status, stderr).toBe(0);
  expect(stderr).toContain('the model plans');
  expect(stdout).toContain('| Price | $4 a month | $9 a month | $15 a month |');
  expect(model.requests).toHaveLength(1);
});

test.each([['--cvs'], ['https://ada:hunter2@127.0.0.1/']])('%s is bad usage', async (argument) => {
  const { status, stderr } = await start([argument]);
  expect(status).toBe(2);
  expect(stderr).toContain('Usage: npm start');
  expect(stderr).not.toContain('hunter2');
});

test('the example site takes another port when its own is busy', async () => {
  const { port } = await siteWith({});
  expect((await siteWith({ port })).port).not.toBe(port);
});
