// Installs Ynuo as users do, from a tarball and from git, and uses it there. `npm run test:package` runs this.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { commitWorkingTree, env, packagesLoadedBy, readJson, run, tool } from './support.mjs';

const scratch = mkdtempSync(join(tmpdir(), 'ynuo-package-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 10 }));

const { name, version, dependencies, peerDependencies } = readJson('package.json');
const tarball = join(scratch, `${name}-${version}.tgz`);
const quickly = ['--prefer-offline', '--no-audit', '--no-fund'];

async function install(folder, source, begin) {
  const project = join(scratch, folder);
  mkdirSync(project);
  await begin(project);
  await run(project, 'npm', 'install', ...quickly, source);
  await run(project, 'npx', '--no', 'ynuo', 'init');
  return project;
}

const installs = [
  run('.', 'npm', 'pack', '--pack-destination', scratch).then(() =>
    install('packed', tarball, (project) => writeFileSync(join(project, 'package.json'), '{}\n')),
  ),
  commitWorkingTree(join(scratch, 'repository')).then((url) =>
    install('cloned', url, (project) => run(project, 'npm', 'init', '--yes')),
  ),
];
// Where one fails, the other must not be left running.
await Promise.allSettled(installs);
const [packed, cloned] = await Promise.all(installs);

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => !path.startsWith('node_modules') && statSync(join(folder, path)).isFile())
    .sort();
const installed = join(packed, 'node_modules/ynuo');

for (const [source, project] of Object.entries({ 'a tarball': packed, 'a git URL': cloned })) {
  test(`from ${source}, init makes a project that compiles and runs the comparison with no model`, async () => {
    const [table] = await Promise.all([run(project, 'npm', 'start'), run(project, tool('tsc'))]);
    assert.match(table, /\| Single sign-on +\| no +\| yes +\| yes +\|/);
    // It fails where the dependencies that init declared are not those of the lock file.
    await run(project, 'npm', 'ci', '--dry-run', '--ignore-scripts', ...quickly);
  });

  test(`from ${source}, the package holds the build and the example, and nothing else`, () => {
    // The browser's code is shipped as one bundle.
    const sources = filesUnder('src').filter(
      (path) => /(?<!\.d)\.c?ts$/.test(path) && !path.startsWith('report/browser/'),
    );
    const expected = [
      ...['LICENSE', 'README.md', 'package.json', 'dist/activity-types.txt'],
      `dist/workflows.bundle.${dependencies['@temporalio/worker']}.txt`,
      ...sources.flatMap((path) =>
        ['.$1js', '.d.$1ts'].map((ending) => join('dist', path.replace(/\.(c?)ts$/, ending))),
      ),
      'dist/report/bundles.js',
      'prometheus/alerts.yml',
      ...['main.mjs', 'products.mjs', 'site.mjs', 'ynuo.config.ts'].map((file) => `examples/compare/${file}`),
    ];
    assert.deepEqual(filesUnder(join(project, 'node_modules/ynuo')), expected.sort());
  });
}

test('no packed file names the folder in which it was built', () => {
  const names = (code) => code.includes(`${process.cwd()}/dist`) || code.includes(`${process.cwd()}/node_modules`);
  const sourceMapOf = (code) => Buffer.from(code.match(/sourceMappingURL=.*base64,(.*)/)?.[1] ?? '', 'base64');
  const naming = filesUnder(installed).filter((path) => {
    const code = readFileSync(join(installed, path), 'utf8');
    return names(code) || names(sourceMapOf(code));
  });
  assert.deepEqual(naming, []);
});

test('the declared dependencies are exactly those that the code loads', () => {
  const code = filesUnder(installed).filter((path) => /\.(m?js|ts)$/.test(path));
  const loaded = new Set(code.flatMap((path) => packagesLoadedBy(join(installed, path))));
  loaded.delete(name);
  assert.deepEqual([...loaded].sort(), Object.keys({ ...dependencies, ...peerDependencies }).sort());
});

test('publint and attw find no fault', async () => {
  await Promise.all([
    run('.', tool('publint'), 'run', '--strict', tarball),
    // That rule is for Node versions whose require() can't load an ES module, which `engines` leaves out.
    run('.', tool('attw'), tarball, '--no-definitely-typed', '--ignore-rules', 'cjs-resolves-to-esm'),
  ]);
});

cpSync('test/package/consumer', join(packed, 'use/consumer'), { recursive: true });
cpSync('examples', join(packed, 'use/examples'), { recursive: true });

function compile(module, moduleResolution, include, options = { noEmit: true }) {
  const compilerOptions = { target: 'ES2023', module, moduleResolution, types: ['node'], skipLibCheck: true };
  const file = join(packed, 'use/tsconfig.json');
  writeFileSync(file, JSON.stringify({ compilerOptions: { ...compilerOptions, ...options }, include }));
  return run(packed, tool('tsc'), '--strict', '--declaration', '--project', file);
}

for (const [module, resolution] of Object.entries({ nodenext: 'nodenext', preserve: 'bundler' })) {
  test(`a consumer and the examples compile strictly under ${resolution}`, async () => {
    await compile(module, resolution, ['consumer', 'examples']);
  });
}

test('a CommonJS backend requires the client, with its types, and runs a task', async (context) => {
  await compile('nodenext', 'nodenext', ['consumer/backend.cts'], {});
  assert.match(readFileSync(join(packed, 'use/consumer/backend.cjs'), 'utf8'), /require\(.ynuo\/client.\)/);
  const serve = ['node_modules/.bin/ynuo', 'worker', '--config', 'use/examples/backend/ynuo.config.ts'];
  const worker = spawn(process.execPath, serve, { cwd: packed, env, stdio: ['ignore', 'ignore', 'pipe'] });
  const log = text(worker.stderr);
  const exited = once(worker, 'exit');
  context.after(() => worker.kill() && exited);
  const died = log.then((said) => Promise.reject(new Error(`The worker stopped.\n${said}`)));
  const printed = await Promise.race([run(packed, process.execPath, 'use/consumer/backend.cjs'), died]);
  const { status, output } = JSON.parse(printed);
  assert.equal(status, 'done');
  assert.match(output.refundId, /^refund-/);
});
