// Bundling takes seconds, so the build does it once and every worker starts from the result.
import { rename, writeFile } from 'node:fs/promises';
import { buildBundle, prebuiltBundlePath } from '../dist/workers/bundle.js';

const draft = `${prebuiltBundlePath}.${process.pid}`;
await writeFile(draft, (await buildBundle()).code);
await rename(draft, prebuiltBundlePath);
