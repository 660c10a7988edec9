import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf, YnuoError } from '../core/errors.js';
import { clip } from '../core/json.js';
import { setting } from './settings.js';

const suffix = process.platform === 'win32' ? '.exe' : '';
const downloadTimeout = 180_000;

interface CliSource {
  name: string;
  /** Puts the CLI somewhere in an empty folder, and returns its path. */
  fetch(folder: string): Promise<string>;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function onPath(name: string): string | undefined {
  const folders = process.env.PATH?.split(delimiter).filter(Boolean) ?? [];
  return folders.map((folder) => resolve(folder, name + suffix)).find(isProgram);
}

const sdkDownload: CliSource = {
  name: "the Temporal SDK's download",
  async fetch(folder) {
    // The SDK downloads the CLI only on its way to starting a server.
    const { TestWorkflowEnvironment } = await import('@temporalio/testing');
    const started = TestWorkflowEnvironment.createLocal({
      server: { ip: '127.0.0.1', startupTimeout: '60s', executable: { type: 'cached-download', downloadDir: folder } },
    });
    const environment = await Promise.race([started, sleep(downloadTimeout, undefined, { ref: false })]);
    if (!environment) throw new Error('it took too long');
    await environment.teardown();
    return join(folder, ...(await readdir(folder)).slice(0, 1));
  },
};

export const condaForge: CliSource = {
  name: 'conda-forge',
  async fetch(folder) {
    const installer = onPath('micromamba') ?? onPath('conda');
    if (!installer) throw new Error('neither micromamba nor conda is on PATH');
    const prefix = join(folder, 'env');
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await promisify(execFile)(installer, [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      prefix,
      ...channel,
      'temporalio-cli',
    ]);
    return join(prefix, 'bin', `temporal${suffix}`);
  },
};

interface FindOptions {
  sources?: CliSource[];
  /** Called with a progress message before slow work. */
  onNote?(note: string): void;
}

/** The path of the Temporal CLI: from the setting, PATH or this user's cache, else fetched into that cache. */
export async function findTemporalCli(options: FindOptions = {}): Promise<string> {
  const { sources = [sdkDownload, condaForge], onNote } = options;
  const named = setting('YNUO_TEMPORAL_CLI');
  if (named) {
    const path = isProgram(named) ? resolve(named) : onPath(named);
    if (path) return path;
    throw new YnuoError(
      'no_temporal_cli',
      `YNUO_TEMPORAL_CLI is "${named}", which is no program. Correct or unset it.`,
    );
  }
  const cache = join(setting('XDG_CACHE_HOME') ?? join(homedir(), '.cache'), 'ynuo');
  const cached = join(cache, `temporal${suffix}`);
  const found = onPath('temporal') ?? [cached].find(isProgram);
  if (found) return found;

  const failures: string[] = [];
  await mkdir(cache, { recursive: true });
  for (const source of sources) {
    onNote?.(`Fetching the Temporal CLI from ${source.name}. This happens once.`);
    const folder = await mkdtemp(join(cache, 'fetch-'));
    try {
      // Renamed into place, so that a command in another folder never sees half of it.
      await copyFile(await source.fetch(folder), join(folder, 'whole'));
      await rename(join(folder, 'whole'), cached);
      return cached;
    } catch (error) {
      failures.push(`\n  ${source.name}: ${clip(messageOf(error).replace(/\s+/g, ' '), 300)}`);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
  throw new YnuoError(
    'no_temporal_cli',
    `The embedded server needs the Temporal CLI, which is not on PATH and could not be fetched.${failures.join('')}\n` +
      'Install it ("brew install temporal", or see https://docs.temporal.io/cli) and put it on PATH or in ' +
      'YNUO_TEMPORAL_CLI. Or set TEMPORAL_ADDRESS to use another server.',
  );
}
