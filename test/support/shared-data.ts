import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const folder = process.env.YNUO_TEST_DATA ?? fileURLToPath(new URL('../../../shared/data', import.meta.url));

export const dataPath = (set, file = '') => join(folder, set, file);
export const hasData = (set) => existsSync(dataPath(set));
export const readJson = (set, file) => JSON.parse(readFileSync(dataPath(set, file), 'utf8'));
export const readJsonLines = (set, file) =>
  readFileSync(dataPath(set, file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
