import { afterAll, vi } from 'vitest';

// A developer's own model, server or data folder must never be reached by a test.
for (const name of Object.keys(process.env)) {
  const kept = name === 'YNUO_TEMPORAL_CLI' || name === 'YNUO_TEST_DATA';
  if (/^(OPENAI|OTEL|TEMPORAL|YNUO)_/.test(name) && !kept) delete process.env[name];
  if (/^(https?|no)_proxy$/i.test(name)) delete process.env[name];
}

// The next file may run in this process.
afterAll(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  vi.useRealTimers();
});
