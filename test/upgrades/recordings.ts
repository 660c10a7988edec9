import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';

const folder = fileURLToPath(new URL('recorded', import.meta.url));

export const recordings = (kind) => readdirSync(join(folder, kind)).map((file) => `${kind}/${file.slice(0, -3)}`);
export const isRecorded = (name) => existsSync(join(folder, `${name}.gz`));
export const recorded = (name) => gunzipSync(readFileSync(join(folder, `${name}.gz`)));

/** A recording stands for what users have stored, so none is ever overwritten. */
export function record(name, content) {
  const file = join(folder, `${name}.gz`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, gzipSync(content, { level: 9 }), { flag: 'wx' });
}
