// Bundling takes seconds, so the build does it once and every worker starts from the result.
import { rename, writeFile } from 'node:fs/promises';
import { buildBundle, prebuiltBundlePath } from '../dist/workers/bundle.js';

// Temporal needs a source map, but this bundle takes no stack traces. An empty one is quick to load, and names no folder.
const emptyMap = Buffer.from(
  JSON.stringify({ version: 3, file: 'workflows.js', sources: [], names: [], mappings: '' }),
);
const code = (await buildBundle()).code.replace(
  /(?<=^\/\/# sourceMappingURL=.{0,60};base64,).*/m,
  emptyMap.toString('base64'),
);

const draft = `${prebuiltBundlePath}.${process.pid}`;
await writeFile(draft, code);
await rename(draft, prebuiltBundlePath);
