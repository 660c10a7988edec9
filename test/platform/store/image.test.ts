import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const dockerfile = readFileSync('Dockerfile', 'utf8');

test('the image is built from pinned images, and from files that exist and are let into the build', () => {
  for (const [, image] of dockerfile.matchAll(/^FROM (\S+)/gm)) expect(image).toMatch(/:\d+\.\d+\.\d+/);
  const copied = [...dockerfile.matchAll(/^COPY (?!--from)(.+) \S+$/gm)].flatMap(([, paths]) => paths.split(' '));
  expect(copied.filter(existsSync).map((path) => `!${path}`)).toEqual(
    readFileSync('.dockerignore', 'utf8').match(/^!.+/gm),
  );
});
