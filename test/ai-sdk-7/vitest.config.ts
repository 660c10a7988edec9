// Runs the provider, tool and chat tests again, with this folder's AI SDK 7 in place of the root's 6.
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { common } from '../../vitest.config.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

if (Number.parseInt(process.versions.node, 10) < 22)
  throw new Error(`AI SDK 7 needs Node 22, and this is ${process.version}. Put a newer Node first on PATH.`);
// Node would otherwise find the root's packages, and the tests would pass on version 6.
if (!existsSync(here('node_modules/ai'))) throw new Error('AI SDK 7 is not installed. Run "npm run test:ai-sdk-7".');

export default defineConfig({
  plugins: [
    {
      name: 'ai-sdk-7',
      enforce: 'pre',
      resolveId(name) {
        if (/^(ai|@ai-sdk\/[^/]+)(\/|$)/.test(name)) return this.resolve(name, here('package.json'));
      },
    },
  ],
  test: {
    ...common,
    root: here('../..'),
    isolate: false,
    globalSetup: ['test/support/global-setup.ts'],
    provide: { aiSdk: 7 },
    include: ['test/builtins/ai-sdk/*.test.ts', 'test/platform/model/ai-sdk*.test.ts', 'test/http/handler.test.ts'],
  },
});
