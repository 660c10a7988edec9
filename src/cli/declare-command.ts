import { Command, InvalidArgumentError } from 'commander';
import { setConfigForHints } from './output/command-line.js';

/** A command that takes `--config`. `usage` is its name and arguments, such as `show <task>`. */
export function declareCommand(usage: string, summary: string): Command {
  const [name, ...words] = usage.split(' ');
  const command = new Command(name).description(summary);
  for (const word of words) command.argument(word);
  return command
    .option('--config <file>', 'the config file (default: ynuo.config.ts, .js or .mjs)')
    .hook('preAction', () => setConfigForHints(command.opts().config));
}

/** For a filter, of which commander would silently keep only the last. */
export function onlyOnce(value: string, earlier?: string): string {
  if (earlier === undefined) return value;
  throw new InvalidArgumentError('It can be given only once. Run the command again for each.');
}
