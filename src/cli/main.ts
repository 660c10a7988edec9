#!/usr/bin/env node
import { readFileSync, statSync } from 'node:fs';
import module from 'node:module';
import { CommanderError } from 'commander';
import { messageOf, YnuoError } from '../core/errors.js';
import { scrub } from '../platform/redaction/scrub.js';
import { exit, note, reserveStdout } from '../platform/terminal/output.js';
import { shutDownTracing } from '../platform/tracing.js';
import { program } from './program.js';

// From Node 22 on, a command's modules are then compiled only on its first run.
(module as { enableCompileCache?(): unknown }).enableCompileCache?.();
reserveStdout();
try {
  program.hook('preAction', (_, command) => enterProject(command.opts().cwd));
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    note(`ynuo: ${scrub(messageOf(error))}`);
    process.exitCode = error instanceof YnuoError ? 2 : 1;
  }
}
await shutDownTracing();
// A config may have left a timer or a pool open.
await exit();

/** Moves to the folder, if one is named, and adds the settings in its `.env` to the environment. Those already set win. */
async function enterProject(folder?: string): Promise<void> {
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch {
    throw new YnuoError('bad_usage', `The folder ${folder} cannot be opened. Check --cwd.`);
  }
  const settings = await readSettings('.env');
  if (settings === '') return;
  const { parse, populate } = await import('dotenv');
  populate(process.env as Record<string, string>, parse(settings));
}

async function readSettings(file: string): Promise<string> {
  let text: string | undefined;
  try {
    // A secrets manager may serve the file through a pipe. A folder of this name is Python's.
    if (statSync(file, { throwIfNoEntry: false })?.isDirectory() !== false) return '';
    const { decodeText } = await import('../platform/decode-text.js');
    text = decodeText(readFileSync(file));
  } catch (error) {
    throw new YnuoError(
      'bad_setting',
      `Cannot read ${file} (${messageOf(error)}). Let this user read it, or remove it.`,
    );
  }
  if (text !== undefined) return text;
  throw new YnuoError('bad_setting', `The file ${file} is not UTF-8 text. Save it as UTF-8.`);
}
