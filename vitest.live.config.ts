import { defineConfig } from 'vitest/config';

const { OPENAI_API_KEY, OPENAI_BASE_URL, YNUO_MODEL } = process.env;
if (!OPENAI_API_KEY && !OPENAI_BASE_URL && !YNUO_MODEL) {
  console.error('The live tests need a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL.');
  process.exit(2);
}

export default defineConfig({
  test: {
    include: ['test/live/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    reporters: ['verbose'],
    // A small model on a CPU takes minutes for a plan.
    testTimeout: 1_800_000,
    hookTimeout: 120_000,
    server: { deps: { external: [/\/dist\//] } },
  },
});
