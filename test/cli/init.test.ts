import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

// That the project runs is for test/package, which installs Ynuo into it.
function folderWith(files = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'ynuo-init-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const init = () =>
    new Promise((done) =>
      execFile(process.execPath, [resolve('dist/cli/main.js'), 'init'], { cwd }, (error, stdout, stderr) =>
        done({ status: error?.code ?? 0, stdout, stderr }),
      ),
    );
  const contents = () =>
    Object.fromEntries(
      readdirSync(cwd, { recursive: true })
        .filter((path) => statSync(join(cwd, path)).isFile())
        .map((path) => [path, readFileSync(join(cwd, path), 'utf8')]),
    );
  return { init, contents };
}

const exampleConfig = readFileSync('examples/compare/ynuo.config.ts', 'utf8');

test('an empty folder becomes a project, is told that it lacks Ynuo, and is left alone by a second init', async () => {
  const { init, contents } = folderWith();
  expect(await init()).toMatchObject({ status: 0, stderr: expect.stringMatching(/npm install SOURCE.*\n +npm start/) });
  const made = contents();
  expect(made['ynuo.config.ts']).toBe(exampleConfig);
  expect(made['.gitignore']).toContain('.env\n');
  expect(JSON.parse(made['package.json'])).toMatchObject({
    type: 'module',
    scripts: { start: 'node compare/main.mjs' },
    dependencies: { zod: expect.stringMatching(/^\^4/) },
  });
  expect((await init()).stdout).not.toMatch(/created|added/);
  expect(contents()).toEqual(made);
});

test("an existing project keeps its files, scripts, versions, module type and its package.json's layout", async () => {
  const own = { 'ynuo.config.js': 'mine', '.gitignore': 'dist\n', '.env.example': 'PORT=', 'src/app.js': 'mine' };
  const manifest = { scripts: { start: 'node src/app.js' }, devDependencies: { zod: '4.0.0' } };
  const asWindowsSaves = (value) => `\uFEFF${JSON.stringify(value, null, '\t')}\n`.replaceAll('\n', '\r\n');
  const { init, contents } = folderWith({ ...own, 'package.json': asWindowsSaves(manifest) });
  const { stderr } = await init();
  expect(stderr).toContain('npm run compare');
  expect(stderr).toContain('Add .env to your .gitignore');
  const made = contents();
  expect(made).toMatchObject({ ...own, 'compare/ynuo.config.ts': exampleConfig });
  expect([made['ynuo.config.ts'], made['tsconfig.json']]).toEqual([undefined, undefined]);
  expect(made['package.json']).toBe(
    asWindowsSaves({
      ...manifest,
      scripts: { ...manifest.scripts, compare: 'node compare/main.mjs' },
      dependencies: { dotenv: JSON.parse(readFileSync('package.json', 'utf8')).dependencies.dotenv },
    }),
  );
  await init();
  expect(contents()).toEqual(made);
});

test('npm start goes on running a server.js', async () => {
  const { init, contents } = folderWith({ 'server.js': '', 'package.json': '{}' });
  await init();
  expect(JSON.parse(contents()['package.json']).scripts).toEqual({ compare: 'node compare/main.mjs' });
});

test.each(['{ "name": ', '[]', '{ "scripts": null }'])(
  'the package.json %s is refused before any write',
  async (text) => {
    const { init, contents } = folderWith({ 'package.json': text });
    expect(await init()).toMatchObject({ status: 2, stderr: expect.stringContaining('package.json cannot be read') });
    expect(contents()).toEqual({ 'package.json': text });
  },
);
