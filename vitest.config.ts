import { defineConfig } from 'vitest/config';

export const common = {
  setupFiles: ['test/support/clean-environment.ts'],
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // Tests that import 'ynuo' get the built package, loaded by Node as a user's program would load it.
  server: { deps: { external: [/\/dist\//] } },
};

// Files share a few processes, because each process takes two seconds to load Temporal's SDK.
const sharing = { ...common, isolate: false };
const slow = 'test/**/*.slow.test.ts';
// These depend on which Temporal Runtime the process installs first.
const ownProcess = 'test/workers/{own-runtime,logs}.test.ts';

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // Much of a test's time is spent waiting on Temporal's timers, so two files a core is not too many.
    maxWorkers: 4,
    projects: [
      {
        test: {
          ...sharing,
          name: 'quick',
          include: ['test/**/*.test.ts'],
          exclude: ['**/node_modules/**', 'test/live/**', slow, ownProcess],
        },
      },
      { test: { ...common, name: 'isolated', include: [ownProcess] } },
      {
        test: {
          ...sharing,
          name: 'slow',
          include: [slow],
          setupFiles: [...common.setupFiles, 'test/support/own-server.ts'],
        },
      },
    ],
  },
});
