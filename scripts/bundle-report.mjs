// The report and the console are one page each, so each becomes one script and one style sheet.
import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

async function bundle(path) {
  const entryPoints = [at(`src/report/browser/${path}`)];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: 'esm', minify: true, write: false });
  return outputFiles[0].text;
}

const pages = {
  reportBundle: ['main.tsx', 'styles/report.css'],
  consoleBundle: ['console/main.tsx', 'styles/console.css'],
};
const lines = Object.entries(pages).map(async ([name, entries]) => {
  const [script, style] = await Promise.all(entries.map(bundle));
  return `export const ${name} = ${JSON.stringify({ script, style })};\n`;
});
await writeFile(at('dist/report/bundles.js'), (await Promise.all(lines)).join(''));
