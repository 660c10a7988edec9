import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { DataConverter } from '@temporalio/common';
import type { WorkerOptions } from '@temporalio/worker';
import { messageOf, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { Agent } from '../../define/agents/agent.js';
import type { HandlerOptions } from '../../http/chat/options.js';

export interface ConfigOption {
  config?: string;
}

export interface Config {
  file: string;
  agents: Agent[];
  dataConverter?: DataConverter;
  workerOptions?: Partial<WorkerOptions>;
  /** Says who makes a request to `ynuo mcp --http`. */
  authorize?: HandlerOptions['authorize'];
}

export const configNames = ['ynuo.config.ts', 'ynuo.config.js', 'ynuo.config.mjs'];

/** Options that the worker and the client must agree on, so they can't be set in `workerOptions`. */
const sharedWithClient = {
  taskQueue: 'Use --task-queue',
  namespace: 'Set TEMPORAL_NAMESPACE',
  connection: 'Set TEMPORAL_ADDRESS',
  dataConverter: 'Export dataConverter',
};

/** Points `ynuo` and `zod` at this command's own copies, so that a config needs no node_modules beside it. */
function hostModules(): Record<string, string> {
  const require = createRequire(import.meta.url);
  const entries = Object.keys(require('ynuo/package.json').exports).map((entry) => `ynuo${entry.slice(1)}`);
  return {
    ...Object.fromEntries(entries.map((name) => [name, fileURLToPath(import.meta.resolve(name))])),
    zod: dirname(require.resolve('zod/package.json')),
  };
}

async function importConfig(file: string): Promise<Omit<Config, 'agents' | 'file'> & { default?: Agent | Agent[] }> {
  const { createJiti } = await import('jiti');
  try {
    return await createJiti(import.meta.url, { alias: hostModules(), interopDefault: false }).import(resolve(file));
  } catch (error) {
    const cause = messageOf(error)
      .replace(/\nRequire stack:.*/s, '')
      .trim();
    const place = error instanceof YnuoError ? undefined : placeOf(error, resolve(file));
    throw new YnuoError('bad_config', `${place ?? file} cannot be loaded. ${cause}`);
  }
}

/** The line of the config that threw, in place of a stack trace. */
function placeOf(error: unknown, path: string): string | undefined {
  const line = error instanceof Error ? error.stack?.split(`${path}:`)[1]?.match(/^\d+/) : undefined;
  return line ? `${relative('.', path)}:${line[0]}` : undefined;
}

/** The config, or nothing where none is named and the working folder has none. */
export async function findConfig(options: ConfigOption): Promise<Config | undefined> {
  const file = options.config ?? configNames.find((name) => existsSync(name));
  if (file === undefined) return undefined;
  if (!existsSync(file)) throw new YnuoError('bad_config', `There is no config file ${file}. Check --config.`);
  const exported = await importConfig(file);
  const agents = [exported.default ?? []].flat();
  if (agents.length === 0) {
    throw new YnuoError('bad_config', `${file} exports no agent. End it with: export default defineAgent({ ... })`);
  }
  const { dataConverter, workerOptions, authorize } = exported;
  if (workerOptions !== undefined) checkWorkerOptions(workerOptions, file);
  return { file, agents, dataConverter, workerOptions, authorize };
}

function checkWorkerOptions(options: unknown, file: string): void {
  if (!isObject(options)) throw new YnuoError('bad_config', `${file} must export workerOptions as an object.`);
  for (const [name, remedy] of Object.entries(sharedWithClient)) {
    if (name in options) throw new YnuoError('bad_config', `${file} sets workerOptions.${name}. ${remedy} instead.`);
  }
}

export async function loadConfig(options: ConfigOption): Promise<Config> {
  const config = await findConfig(options);
  if (config) return config;
  throw new YnuoError(
    'no_config',
    `${process.cwd()} has no ynuo.config.ts, .js or .mjs. Write one that exports an agent, name one with --config, or run ynuo init.`,
  );
}
