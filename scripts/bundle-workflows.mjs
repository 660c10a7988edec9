// Bundling takes seconds, so the build does it once and every worker starts from the result.
import { rename, writeFile } from 'node:fs/promises';
import { activitiesFor } from '../dist/activities/index.js';
import { activityTypesPath, buildBundle, prebuiltBundlePath } from '../dist/workers/temporal-options.js';

// Temporal needs a source map, but this bundle takes no stack traces. An empty one is quick to load, and names no folder.
const emptyMap = Buffer.from(
  JSON.stringify({ version: 3, file: 'workflows.js', sources: [], names: [], mappings: '' }),
);
const code = (await buildBundle()).code.replace(
  /(?<=^\/\/# sourceMappingURL=.{0,60};base64,).*/m,
  emptyMap.toString('base64'),
);

async function writeWhole(path, text) {
  const draft = `${path}.${process.pid}`;
  await writeFile(draft, text);
  await rename(draft, path);
}

await writeWhole(activityTypesPath, Object.keys(activitiesFor()).join('\n'));
await writeWhole(prebuiltBundlePath, code);
