import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/live/**'],
    globalSetup: ['test/support/global-setup.ts'],
    setupFiles: ['test/support/clean-environment.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most of a test's time is spent waiting on Temporal's timers, so two files a core is not too many.
    maxWorkers: 3,
    // Tests that import 'ynuo' get the built package, loaded by Node as a user's program would load it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
