import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import { applyEdits, modify } from 'jsonc-parser';
import { messageOf, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { note, print } from '../../platform/terminal/output.js';
import { configNames } from '../project/config.js';

const example = new URL('../../../examples/compare/', import.meta.url);
const exampleMain = 'compare/main.mjs';
/** What the example and a typical config import, besides Ynuo. */
const libraries = ['dotenv', 'zod'];

const envExample = `# Copy this file to .env. The comparison runs with none of these set.

# A goal needs a model: OpenAI's, or one at any compatible server.
# OPENAI_API_KEY=
# OPENAI_BASE_URL=
# YNUO_MODEL=

# Your own Temporal server, in place of the embedded one.
# TEMPORAL_ADDRESS=
# TEMPORAL_NAMESPACE=
`;

const tsconfig = `{
  "compilerOptions": {
    "target": "ES2023",
    "module": "NodeNext",
    "types": ["node"],
    "strict": true,
    "skipLibCheck": true,
    "noEmit": true
  }
}
`;

export async function init(): Promise<void> {
  const isNew = !holdsCode();
  const manifest = completeManifest({ start: `node ${exampleMain}`, libraries, asModule: isNew });
  const files = {
    ...exampleFiles(),
    '.env.example': envExample,
    '.gitignore': 'node_modules/\n.ynuo/\n.env\n',
    ...(isNew && { 'tsconfig.json': tsconfig }),
  };
  for (const [path, text] of Object.entries(files)) {
    const exists = existsSync(path);
    if (!exists) write(path, text, 'wx');
    await print(`${exists ? 'kept   ' : 'created'} ${path}`);
  }
  if (manifest.added.length > 0) {
    write('package.json', manifest.text, 'w');
    await print(`added   ${manifest.added.join(', ')} to package.json`);
  }
  note(['', 'Next:', ...nextSteps(manifest.command).map((step) => `  ${step}`)].join('\n'));
}

/** A module type or a tsconfig.json would change the meaning of code that is already here. */
function holdsCode(): boolean {
  return readdirSync('.', { withFileTypes: true }).some(
    (entry) => !/^(\.git|node_modules)$/.test(entry.name) && (entry.isDirectory() || /\.[jt]sx?$/.test(entry.name)),
  );
}

function exampleFiles(): Record<string, string> {
  // Where the project has a config of its own, the example's stays with the example.
  const configIsForeign = configNames.some((name) => existsSync(name)) && !existsSync(exampleMain);
  const configAtTop = !configIsForeign && !existsSync('compare/ynuo.config.ts');
  const config = configNames.find((name) => existsSync(name)) ?? 'ynuo.config.ts';
  return Object.fromEntries(
    readdirSync(example).map((name) => [
      name === 'ynuo.config.ts' && configAtTop ? config : `compare/${name}`,
      readFileSync(new URL(name, example), 'utf8'),
    ]),
  );
}

function write(path: string, text: string, flag: 'w' | 'wx'): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag });
  } catch (error) {
    throw new YnuoError('cannot_write', `Cannot write ${path}: ${messageOf(error)}. Mend that, and run init again.`);
  }
}

function isInstalled(name: string): boolean {
  try {
    return Boolean(createRequire(resolve('package.json')).resolve(name));
  } catch {
    return false;
  }
}

function nextSteps(command: string): string[] {
  const steps = [
    [command, 'compares three products on an example site, with no model'],
    ['npx ynuo dev', 'serves the agents of the config, with a Temporal server and its UI'],
    ['cp .env.example .env', 'and name a model there, to run goals'],
  ];
  if (!isInstalled('ynuo')) steps.unshift(['npm install SOURCE', "with the path of Ynuo's tarball, or its git URL"]);
  else if (!libraries.every(isInstalled)) steps.unshift(['npm install', `adds ${libraries.join(' and ')}`]);
  const lines = steps.map(([typed = '', effect]) => `${typed.padEnd(22)} ${effect}`);
  const ignoresEnv = /^\s*(\*\*)?\/?\*?\.env\*?\s*$/m.test(readFileSync('.gitignore', 'utf8'));
  return ignoresEnv ? lines : [...lines, 'Add .env to your .gitignore before you put a key in it.'];
}

interface ManifestNeeds {
  /** The command that runs the example. */
  start: string;
  /** Dependencies of Ynuo's that the project imports too. It gets the same ranges, so that they share one copy. */
  libraries: string[];
  asModule: boolean;
}

interface Completed {
  text: string;
  /** The paths of the fields that were missing. */
  added: string[];
  /** What to type to run the example. */
  command: string;
}

type Manifest = { type?: string } & Partial<Record<(typeof tables)[number], Record<string, string>>>;

const tables = ['scripts', 'dependencies', 'devDependencies', 'peerDependencies', 'optionalDependencies'] as const;
const ynuo: Manifest = createRequire(import.meta.url)('../../../package.json');

/** The working folder's package.json with what it lacks. What it has keeps its value, place and layout. */
function completeManifest({ start, libraries, asModule }: ManifestNeeds): Completed {
  let { text, manifest } = readManifest();
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: text.match(/^ +/m)?.[0].length ?? 2 };
  const added: string[] = [];
  const add = (path: string[], value: unknown): void => {
    text = applyEdits(text, modify(text, path, value, { formattingOptions }));
    added.push(path.join('.'));
  };

  if (asModule && manifest.type === undefined) add(['type'], 'module');
  // Without a script of that name, `npm start` runs server.js.
  const scripts: Record<string, string> = { ...(existsSync('server.js') && { start: '' }), ...manifest.scripts };
  const script = ['start', 'compare'].find((name) => (scripts[name] ?? start) === start);
  if (script && scripts[script] === undefined) add(['scripts', script], start);
  for (const name of libraries) {
    const isDeclared = tables.some((table) => table !== 'scripts' && manifest[table]?.[name] !== undefined);
    if (!isDeclared) add(['dependencies', name], ynuo.dependencies?.[name]);
  }
  return { text, added, command: script === 'start' ? 'npm start' : script ? `npm run ${script}` : start };
}

function readManifest(): { text: string; manifest: Manifest } {
  if (!existsSync('package.json')) return { text: '{\n  "private": true\n}\n', manifest: {} };
  try {
    const text = readFileSync('package.json', 'utf8');
    const manifest: unknown = JSON.parse(text.replace(/^\uFEFF/, ''));
    if (!isObject(manifest)) throw new Error('it is not an object');
    const odd = tables.find((table) => manifest[table] !== undefined && !isObject(manifest[table]));
    if (odd) throw new Error(`"${odd}" is not an object`);
    return { text, manifest };
  } catch (error) {
    throw new YnuoError(
      'bad_package_json',
      `package.json cannot be read: ${messageOf(error)}. Mend it, and run init again. Nothing was written.`,
    );
  }
}
