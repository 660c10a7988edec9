// Biome refuses upward imports and circles of files. These are the rules of docs/architecture.md that it can't see.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const files = readdirSync('src', { recursive: true }).filter((file) => file.endsWith('.ts'));

function importsOf(file, pattern = /(?:from |import\()'(\.[^']+)\.js'/g) {
  const source = readFileSync(join('src', file), 'utf8');
  return [...source.matchAll(pattern)].map(([, path]) => join(dirname(file), `${path}.ts`));
}

/** A layer's subfolders count one by one, so that two features can't import each other. */
function folderOf(file) {
  const [layer, part, ...rest] = file.split('/');
  return rest.length > 0 && layer !== 'core' && layer !== 'report' ? `${layer}/${part}` : layer;
}

function reachedFrom(start, next) {
  const reached = new Set(next(start));
  for (const node of reached) for (const other of next(node)) reached.add(other);
  return reached;
}

test('no folders import each other in a circle', () => {
  const imported = new Map(files.map((file) => [folderOf(file), new Set()]));
  for (const file of files) {
    const others = importsOf(file).map(folderOf);
    for (const other of others) if (other !== folderOf(file)) imported.get(folderOf(file)).add(other);
  }
  const inCircle = (folder) => reachedFrom(folder, (from) => imported.get(from)).has(folder);
  expect([...imported.keys()].filter(inCircle)).toEqual([]);
});

test('the client loads no worker, store or model code', () => {
  const atRunTime = /^(?:import|export) (?!type )[^;]*?from '(\.[^']+)\.js'/gm;
  const loaded = [...reachedFrom('client/index.ts', (file) => importsOf(file, atRunTime))];
  expect(loaded).toContain('client/task/task-handle.ts');
  expect(loaded.filter((file) => /^(workers|agent|runtime|platform\/(store|model))\//.test(file))).toEqual([]);
});
