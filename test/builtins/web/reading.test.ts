import { expect, test } from 'vitest';
import { pageSchema } from '../../../src/builtins/web/page.js';
import { read } from './serve.js';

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

test.each([
  ['$19<sup>99</sup>', '$19^99'],
  ['It seats 25.<sup>1</sup>', 'It seats 25.^1'],
  ['<sup>$</sup>19<sup>.99</sup>', '$19.99'],
  ['10<sup>4</sup> or 10<sup>-4</sup> or 2<sup>n</sup>', '10^4 or 10^-4 or 2^n'],
  ['25<sup><a href="#note">1</a></sup>', '25^1'],
  ['25<a href="#note">1</a>', '25 1'],
  ['101<sub>2</sub> of H<sub>2</sub>O', '101_2 of H2O'],
  ['<sup>1</sup>25 on the 1<sup>st</sup>', '1 25 on the 1st'],
  ['<span>$19</span><span hidden>.</span><span>99</span>', '$19 99'],
  ['<span>$1,</span><b>2<!-- -->9<wbr>9</b>', '$1,299'],
])('the digits of %s stay apart where the markup parts them', async (html, text) => {
  const page = await read(`<p>${html}</p><table><tr><th>Price<td>${html}</table>`);
  expect(page.text).toBe(`${text}\nPrice | ${text}`);
});
