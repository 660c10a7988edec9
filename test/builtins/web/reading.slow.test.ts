import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { makeTable } from '../../../src/builtins/records/make-table.js';
import { pageSchema } from '../../../src/builtins/web/page.js';
import { call, collect, reply, serve } from './serve.js';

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
