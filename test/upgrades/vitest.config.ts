import { defineConfig } from 'vitest/config';
import { common } from '../../vitest.config.js';

export default defineConfig({
  test: { ...common, globalSetup: ['test/support/global-setup.ts'], include: ['test/upgrades/*.record.ts'] },
});
