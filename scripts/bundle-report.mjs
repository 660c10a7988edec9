// A report is one file, so its modules become one script. They import only each other, and share no top-level name.
import { readdir, readFile, writeFile } from 'node:fs/promises';

const at = (path) => new URL(`../${path}`, import.meta.url);
const sources = (await readdir(at('src/report/browser'))).filter((name) => name.endsWith('.ts') && name !== 'main.ts');
const modules = await Promise.all(
  [...sources, 'main.ts'].map((name) => readFile(at(`dist/report/browser/${name.replace(/ts$/, 'js')}`), 'utf8')),
);
const sheets = ['page', 'summary', 'graph', 'chart', 'lists', 'details'];
const styles = await Promise.all(sheets.map((name) => readFile(at(`src/report/browser/styles/${name}.css`), 'utf8')));
// A browser would hash the script with its line ends changed, and then refuse it.
const joined = (parts) => parts.join('\n').replaceAll('\r\n', '\n');
await writeFile(at('dist/report/bundle.js'), joined(modules).replace(/^import .*\n/gm, ''));
await writeFile(at('dist/report/bundle.css'), joined(styles));
