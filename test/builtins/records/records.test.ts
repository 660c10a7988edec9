import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cleanRecords } from '../../../src/builtins/records/clean-records.js';
import { makeTable } from '../../../src/builtins/records/make-table.js';
import { call, read } from '../web/serve.js';

async function featuresOf(html: string) {
  const { products } = await call(cleanRecords, { pages: [await read(`<h1>Atlas</h1>${html}`)] });
  return Object.fromEntries(products[0].features.map(({ name, value }) => [name, value]));
}

const tableOf = (value: string, format: string): Promise<string> =>
  call(makeTable, { products: [{ product: 'A', source: 's', features: [{ name: 'F', value }] }], format });

test('a table with neither products nor pages, and one with both, are refused in different words', async () => {
  const products = [{ product: 'A', source: 's', features: [] }];
  await expect(call(makeTable, {})).rejects.toThrow('nothing to compare');
  await expect(call(makeTable, { products, pages: [await read('<h1>A</h1>')] })).rejects.toThrow('Leave one out');
});

test.each([
  [
    'marks, spacing and duplicates',
    '<dl><dt> offline\n mode: <dd>✔️<dt>Offline-Mode*<dd>Included<dt>SSO<dd>✘<dt>C++<dd>No<dt>C#<dd>Yes</dl>',
    { 'offline mode': 'yes', SSO: 'no', 'C++': 'no', 'C#': 'yes' },
  ],
  [
    'plans as columns',
    '<table><tr><td><th>Free<th>Pro<tr><td>Seats<td>1<td>9<tr><td>API<td>✓<td>✓<tr><td>SSO<td><td>✓</table>',
    { Seats: 'Free: 1; Pro: 9', API: 'yes', SSO: 'Free: –; Pro: yes' },
  ],
  [
    'plans as rows',
    '<table><tr><th>Plan<th>Price<th>Seats<tr><td>Free<td>$0<td>1<tr><td>Pro<td>$9<td>9</table>',
    { Price: 'Free: $0; Pro: $9', Seats: 'Free: 1; Pro: 9' },
  ],
  [
    'one row under its names',
    '<table><tr><th>Price<th>Storage<tr><td>$4<td>10 GB</table>',
    { Price: '$4', Storage: '10 GB' },
  ],
  [
    'pricing cards',
    '<div><h3>Free</h3><h4>$0</h4><ul><li>5 GB storage</ul></div><div><div>Pro</div><p><s>$12</s> $9/mo<ul><li>1 TB storage<li>✓ SSO</ul></div>',
    { Price: 'Free: $0; Pro: $9/mo', Storage: 'Free: 5 GB; Pro: 1 TB', SSO: 'Pro: yes' },
  ],
  [
    'grouped specifications',
    '<table><tr><th rowspan=2>Body<td>Weight<td>2 kg<tr><td>Colour<td>Red</table>',
    { Weight: '2 kg', Colour: 'Red' },
  ],
  [
    'lists under telling headings',
    '<h2>Features</h2><ul><li>Sync<li>Export: PDF</ul><h2>Not included</h2><ul><li>SSO</ul><h2>Planned features</h2><ul><li>API<li>Chat</ul>',
    { Sync: 'yes', Export: 'PDF', SSO: 'no', 'Planned features': 'API; Chat' },
  ],
  ['a shop page', '<p><span class=line-through>$5</span> $4<h2>Related</h2><h3>Case</h3><p>$1', { Price: '$4' }],
  ['prose under headings', '<h2>Support</h2><p>By email, on weekdays.', { Support: 'By email, on weekdays.' }],
])('features are read from %s', async (_name, html, features) => {
  expect(await featuresOf(html)).toEqual(features);
});

test('a page given twice is one product, and pages with one title stay apart', async () => {
  const first = await read('<title>Pricing | Acme</title><h1>Atlas</h1><p>Price: $4');
  const second = await read('<title>Pricing | Acme</title><h1>Borealis</h1><p>Price: $9');
  const { products } = await call(cleanRecords, { pages: [first, second, first] });
  expect(products).toMatchObject([
    { product: 'Atlas', features: [{ name: 'Price', value: '$4' }] },
    { product: 'Borealis', features: [{ name: 'Price', value: '$9' }] },
  ]);
});

test('a source that failed is named in both formats, and all failing is a failure', async () => {
  const pages = [null, { name: 'Atlas', seatCount: 3, sso: false }];
  const cleaned = await call(cleanRecords, { pages, sources: ['lost', 'kept'] });
  expect(await call(makeTable, cleaned)).toContain('Could not be read: lost');
  expect(await call(makeTable, { ...cleaned, format: 'csv' })).toBe(
    'Feature,Atlas,lost\nSeat count,3,\nSso,no,\nSource,kept,lost\nNote,,could not be read',
  );
  await expect(call(cleanRecords, { pages: [null], sources: ['lost'] })).rejects.toMatchObject({ retryable: false });
});

test('shared features come first, and silence is not shown as no', async () => {
  const pages = [
    { name: 'A', constructor: 'x', 'Single sign-on': true },
    { name: 'B', 'single sign on': false },
  ];
  expect((await call(makeTable, { pages })).split('\n').slice(2, 4)).toEqual([
    '| Single sign-on | yes | no  |',
    '| Constructor    | x   | ?   |',
  ]);
});

test('Markdown cells stay text', async () => {
  expect(await tableOf('a|b\n<img src=x> ![c](d) `e` \\| &lt; \u001B[2J', 'markdown')).toContain(
    String.raw`a\|b &lt;img src=x> !\[c\](d) \`e\` \\\| \&lt; \[2J`,
  );
  const unit = fc.constantFrom(...'|\\\n\r <a');
  await fc.assert(
    fc.asyncProperty(fc.string({ unit }), async (value) => {
      const [table = ''] = (await tableOf(value, 'markdown')).split('\n\n');
      expect(table.replace(/\\./g, '').replace(/[^|\n<]/g, '')).toBe('|||\n|||\n|||');
    }),
    { seed: 1 },
  );
});

test.each([
  ['=SUM(A1)', "'=SUM(A1)"],
  ['\t@cmd', "'@cmd"],
  ['-1+2', "'-1+2"],
  ['-1.5', '-1.5'],
  ['a;=1', '"a;=1"'],
  ['say "a,\nb"', '"say ""a, b"""'],
])('the CSV cell %j stays text', async (value, cell) => {
  expect((await tableOf(value, 'csv')).split('\n')[1]).toBe(`F,${cell}`);
});
