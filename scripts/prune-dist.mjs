// tsc leaves behind the output of a source that is gone, and `npm pack` would ship it.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { prebuiltBundlePath } from '../dist/workers/temporal-options.js';

for (const path of readdirSync('dist', { recursive: true })) {
  const isStale = path.endsWith('.txt')
    ? !prebuiltBundlePath.endsWith(path)
    : !existsSync(join('src', path.replace(/\.(?:d\.(c?)ts|(c?)js)$/, '.$1$2ts')));
  if (isStale) rmSync(join('dist', path), { recursive: true, force: true });
}
