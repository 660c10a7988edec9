import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../support/manual.js';

const manual = readdirSync(join(root, 'docs'), { recursive: true }).map((path) => join('docs', path));
const pages = [...readdirSync(root), ...manual].filter((path) => path.endsWith('.md'));

const proseOf = (page) => readFileSync(join(root, page), 'utf8').replace(/^```.*?^```/gms, '');

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

const links = pages.flatMap((page) =>
  [...proseOf(page).matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  })),
);

test('every relative link leads to a file, and to a heading where it names one', () => {
  const resolves = ({ target, anchor }) =>
    existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
  expect(links.filter((link) => !resolves(link))).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const listed = links.filter(({ page }) => page === 'README.md').map(({ target }) => target);
  expect(manual.filter((path) => path.endsWith('.md') && !listed.includes(path))).toEqual([]);
});

test('every guide has a test, which fails where it leaves a block out', () => {
  const files = readdirSync(join(root, 'test'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => readdirSync(join(root, 'test', name)).map((file) => join(root, 'test', name, file)));
  const sources = files.filter((file) => file.endsWith('.test.ts')).map((file) => readFileSync(file, 'utf8'));
  const tested = [...sources.join().matchAll(/guideTest\(\s*'([^']+)'/g)].map(([, page]) => page);
  expect(readdirSync(join(root, 'docs/guides')).filter((page) => !tested.includes(page))).toEqual([]);
});
