import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { makeTable } from '../../../src/builtins/records/make-table.js';
import { pageSchema } from '../../../src/builtins/web/page.js';
import { call, collect, read, reply, serve } from './serve.js';

const cellsOf = async (page: string) => (await read(page)).records.map(({ cells }) => cells);

test('the main text comes without navigation, scripts and hidden parts', async () => {
  const page = await read(`<title>Atlas | Acme</title><nav><ul><li>Home</ul></nav><div class=sidebar>Ads</div>
    <h1>Atlas</h1><p>Draws <b>m</b>aps &amp; charts<script>x()</script><span hidden>secret</span>.</p>
    <div role=tabpanel hidden>Second tab</div><footer>Legal</footer>`);
  expect(page).toMatchObject({ title: 'Atlas | Acme', text: 'Atlas\nDraws maps & charts.\nSecond tab' });
});

test('cells that span rows and columns appear under each of their headers', async () => {
  const { records } = await read(`<table><caption>Plans</caption>
    <tr><th rowspan=2>Feature<th colspan=2>Paid<tr><th>Team<th>Firm
    <tr><td>Seats<td rowspan=2>10<td>99<tr><td>Guests<td>5<tr><td>Export<td colspan=2>PDF</table>`);
  expect(records[0]).toMatchObject({ section: 'Plans', columns: ['Feature', 'Paid / Team', 'Paid / Firm'] });
  expect(records.map(({ cells }) => cells.join())).toEqual(['Seats,10,99', 'Guests,10,5', 'Export,PDF,PDF']);
});

test('a layout table yields the table inside it, and a table in a cell stays in that cell', async () => {
  const inner = '<table><tr><td>Width<td>2 m<tr><td>Depth<td>1 m</table>';
  expect(await cellsOf(`<table><tr><td><a href=/>Home</a><td>${inner}</table>`)).toEqual([
    ['Width', '2 m'],
    ['Depth', '1 m'],
  ]);
  expect(await cellsOf(`<table><tr><th>Size<td>${inner}</table>`)).toEqual([['Size', 'Width 2 m; Depth 1 m']]);
});

test('lists, definition lists, pairs of plain elements and icons become records', async () => {
  expect(
    await cellsOf(`<ul><li>Sync<ul><li>Phones</ul></ul><dl><div><dt>Colour<dt>Color<dd>Red<dd>Blue</div></dl>
    <section><div><span>Weight</span><span>2 kg</span></div><div><div>SSO</div><i class="fa fa-check"></i></div></section>
    <table><tr><th>Audit<td><svg aria-label="Not included"></svg><th>API<td><img alt=Beta></table>`),
  ).toEqual([
    ['Sync'],
    ['Phones'],
    ['Colour, Color', 'Red'],
    ['Colour, Color', 'Blue'],
    ['Weight', '2 kg'],
    ['SSO', '✓'],
    ['Audit', '✗'],
    ['API', 'Beta'],
  ]);
});

test('past 50 records the page says that it was cut, and facts are kept before links', async () => {
  const items = (count: number) => `<ul>${'<li><a href=/a>More</a>'.repeat(count)}</ul>`;
  expect(await read(items(50))).toMatchObject({ recordsCut: false, textCut: false });
  const page = await read(`${items(4000)}<table><tr><th>Price<td>$4</table>`);
  expect(page).toMatchObject({ recordsCut: true, textCut: true, records: { length: 50 } });
  expect(page.records.at(-1)?.cells).toEqual(['Price', '$4']);
});

test('absurd spans cost no more than ordinary ones', async () => {
  const page = await read(`<table>${'<tr><td>a<td colspan=999999999 rowspan=999999999>b'.repeat(20_000)}</table>`);
  expect(pageSchema.parse(page).records).toHaveLength(50);
});

const python = '/usr/share/doc/python3.11/html';
const debian = '/usr/share/debian-reference';

// apt-get install python3.11-doc debian-reference-en
describe.skipIf(!(existsSync(python) && existsSync(debian)) && process.env.CI !== 'true')("Debian's manuals", () => {
  async function collectFile(path: string) {
    const { origin } = await serve({ '/': reply(200, { 'content-type': 'text/html' }, readFileSync(path)) });
    return collect(origin);
  }

  test('a sample of pages is read, without the navigation around them', async () => {
    const files = readdirSync(`${python}/library`).filter((name, index) => name.endsWith('.html') && index % 16 === 0);
    expect(files.length).toBeGreaterThan(15);
    for (const file of files) {
      const page = pageSchema.parse(await collectFile(`${python}/library/${file}`));
      expect(page.text.startsWith(page.heading), file).toBe(true);
      expect(page.text, file).not.toMatch(/Previous topic|Show Source|¶/);
      expect(page.records.length, file).toBeGreaterThan(0);
    }
  });

  test('tables and definitions keep their headers, and boxed notes are not rows', async () => {
    const json = await collectFile(`${python}/library/json.html`);
    expect(json.records).toContainEqual(
      expect.objectContaining({ columns: ['JSON', 'Python'], cells: ['null', 'None'] }),
    );
    const glossary = await collectFile(`${python}/glossary.html`);
    expect(glossary.records.find(({ cells }) => cells[0] === 'bytecode')?.cells[1]).toContain('compiled');
    const { records } = await collectFile(`${debian}/ch02.en.html`);
    expect(records.find(({ cells }) => cells[0] === 'dpkg')?.columns).toEqual([
      'package',
      'popcon',
      'size',
      'description',
    ]);
    expect(records.flatMap(({ cells }) => cells)).not.toContain('[Note]');
  });

  test('two modules with a like interface line up in one table', async () => {
    const pages = [await collectFile(`${python}/library/gzip.html`), await collectFile(`${python}/library/bz2.html`)];
    expect(await call(makeTable, { pages, format: 'csv' })).toContain('Source code,Lib/gzip.py,Lib/bz2.py');
  });
});
