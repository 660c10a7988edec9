// A backend's bundler leaves the supervisor's files behind, so the client also carries it as one text.
import { writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

const { outputFiles, metafile } = await build({
  entryPoints: ['dist/server/supervisor.js'],
  bundle: true,
  platform: 'node',
  format: 'esm',
  packages: 'external',
  metafile: true,
  write: false,
});
const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
const needed = imports.find(({ kind, path }) => kind !== 'dynamic-import' && !path.startsWith('node:'));
if (needed) throw new Error(`The supervisor must run without packages, and imports ${needed.path}.`);

const source = JSON.stringify(outputFiles[0].text);
await writeFile('dist/server/supervisor-source.js', `export const supervisorSource = ${source};\n`);
