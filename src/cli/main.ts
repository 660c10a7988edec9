#!/usr/bin/env node
import module from 'node:module';
import { CommanderError } from 'commander';
import { messageOf, YnuoError } from '../core/errors.js';
import { scrub } from '../platform/redaction/scrub.js';
import { exit, note, reserveStdout } from '../platform/terminal/output.js';
import { shutDownTracing } from '../platform/tracing/flush.js';
import { program } from './program.js';
import { enterProject } from './project/enter.js';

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
