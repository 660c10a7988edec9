import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newFolder, start } from './start-main-job.js';

test('with no settings at all, the example site is compared, through its outage and its move', async () => {
  const folder = newFolder();
  const { status, stdout, stderr } = await start([], folder, {});
  expect(status, stderr).toBe(0);
  expect(stderr).toContain('No model is configured');
  expect(stdout).toContain('| Feature | Quillow | Fernpad | Marrowby |');
  expect(stdout).toContain('| Single sign-on | no | yes | yes |');
  const origin = `http://127.0.0.1:${readFileSync(join(folder, '.ynuo/example-site-port'), 'utf8')}`;
  expect(stdout).toContain(`${origin}/catalog/marrowby (moved from ${origin}/products/marrowby)`);
});
