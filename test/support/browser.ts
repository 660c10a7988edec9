import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const onPath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)));
const executablePath = process.env.CHROMIUM_PATH || onPath.find(existsSync);

/** For `describe.skipIf`. In CI nothing is skipped, and `launchBrowser` fails instead. */
export const noBrowser = !executablePath && !process.env.CI;
if (noBrowser) console.warn('Skipping the browser tests: install chromium, or set CHROMIUM_PATH.');

/** A headless Chromium, which the caller closes. */
export function launchBrowser() {
  if (!executablePath) throw new Error('Chromium is not on PATH. Install it, or set CHROMIUM_PATH.');
  return chromium.launch({ executablePath });
}
