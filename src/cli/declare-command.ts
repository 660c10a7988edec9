// What the declarations of commands share. `--help` loads this, so it imports nothing heavy.
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { scrub } from '../platform/redaction/scrub.js';
import { note, print } from '../platform/terminal/output.js';
import { currentUser } from './arguments/values.js';
import { setConfigForHints } from './output/command-line.js';

/** A function of commander's arguments. It may return an exit status. */
type Action = (...parameters: never[]) => Promise<unknown>;

const { version, description } = createRequire(import.meta.url)('../../package.json');

export const program = new Command('ynuo')
  .description(description)
  .version(version)
  .exitOverride()
  .configureOutput({ writeOut: print, writeErr: (text) => note(scrub(text)) });

/** Adds a command that takes `--config`. `usage` is such as `show <task>`. Its file is loaded only when it runs. */
export function command<Name extends string>(
  usage: string,
  summary: string,
  load: () => Promise<Record<NoInfer<Name>, Action>>,
  action: Name,
): Command {
  const declared = program.command(usage).description(summary);
  return declared
    .option('--config <file>', 'the config file (default: ynuo.config.ts, .js or .mjs)')
    .action(async (...parameters) => {
      setConfigForHints(declared.opts().config);
      const status = await (await load())[action](...(parameters as never[]));
      if (typeof status === 'number') process.exitCode = status;
    });
}

/** Gathers the values of a repeatable option. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For a filter, of which commander would silently keep only the last. */
export function onlyOnce(value: string, earlier?: string): string {
  if (earlier === undefined) return value;
  throw new InvalidArgumentError('It can be given only once. Run the command again for each.');
}

/** Commander would read `--no-input` as the negation of `--input`. */
class NoInputOption extends Option {
  override attributeName(): string {
    return 'interactive';
  }

  override name(): string {
    return 'no-input';
  }
}

export const json = new Option('--json', 'print JSON');
export const unmask = new Option('--unmask', 'print the real values in the result and in requests');
export const taskQueue = new Option('--task-queue <name>', 'the task queue (default: ynuo)');
export const by = new Option('--by <name>', 'who decides').default(currentUser(), 'your user name');
export const mode = new Option('--mode <mode>', 'skip choosing a mode').choices(['direct', 'react', 'plan', 'team']);

/** For a command that starts tasks. */
export function withCaller(declared: Command): Command {
  return declared
    .option('--principal <id>', 'whom each task acts for')
    .option('--permission <name>', "one of the principal's permissions (repeatable)", collect)
    .option('--context <name=value>', 'non-secret data for tools, or a JSON object (repeatable)', collect)
    .option('--limit <name=value>', 'a limit for each task, such as maxTokens=50000 (repeatable)', collect)
    .addOption(taskQueue);
}

export function withRequest(declared: Command): Command {
  declared
    .option('--agent <name>', 'the agent, where the config has several')
    .option('--plan <file>', 'a plan in JSON or YAML')
    .option('--template <name>', "one of the agent's templates")
    .option('--input <name=value>', 'an input, as JSON or text (repeatable)', collect)
    .addOption(new NoInputOption('--no-input', 'fail where the task would wait for a person'))
    .option('--approve-plan', 'show the plan to a person before any of it runs')
    .option('--id <id>', 'the task ID; the same request again joins that task')
    .addOption(mode)
    .option('--session <name>', 'share a summary with earlier tasks of this session')
    .option('--label <name=value>', 'a label by which to find the task (repeatable)', collect)
    .option('--priority <1-5>', '1 goes first (default: 3)', Number);
  return withCaller(declared).addOption(json);
}

/** For a command that can be narrowed to an agent and a principal. */
export function withOwnerFilter(declared: Command): Command {
  return declared
    .option('--agent <name>', "only this agent's", onlyOnce)
    .option('--principal <id>', "only this principal's", onlyOnce);
}

/** For a command that steers one task, or the open tasks that a filter finds. */
export function withTaskFilter(declared: Command): Command {
  return withOwnerFilter(declared)
    .option('--session <name>', "only this session's", onlyOnce)
    .option('--task-queue <name>', 'only tasks on this queue')
    .addOption(
      new Option('--all', 'every open task of the namespace').conflicts(['agent', 'principal', 'session', 'taskQueue']),
    )
    .option('--yes', "don't ask before steering the open tasks that a filter finds")
    .addOption(by);
}
