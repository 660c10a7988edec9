import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { applyEdits, modify } from 'jsonc-parser';
import { messageOf, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';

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
export function completeManifest({ start, libraries, asModule }: ManifestNeeds): Completed {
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
