// Bundling takes seconds, so the build does it once and every worker starts from the result.
import { rename, writeFile } from 'node:fs/promises';
import { buildBundle, prebuiltBundlePath } from '../dist/workers/bundle.js';

// The source map would ship the builder's own folder, and show it in users' stack traces.
const code = (await buildBundle()).code.replace(/(?<=^\/\/# sourceMappingURL=.{0,60};base64,).*/m, (encoded) => {
  const map = Buffer.from(encoded, 'base64').toString().replaceAll(`${process.cwd()}/`, 'ynuo/');
  return Buffer.from(map).toString('base64');
});

const draft = `${prebuiltBundlePath}.${process.pid}`;
await writeFile(draft, code);
await rename(draft, prebuiltBundlePath);
