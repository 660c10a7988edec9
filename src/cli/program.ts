import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { scrub } from '../platform/redaction/scrub.js';
import { note, print } from '../platform/terminal/output.js';
import { collect } from './arguments/values.js';
import { declareCommand, onlyOnce } from './declare-command.js';
import { ruleCommands } from './rule-commands.js';
import { taskCommands } from './task-commands.js';

/** A command's file exports one function of commander's arguments. It may return an exit status. */
type CommandModule = { default(...parameters: never[]): Promise<unknown> };

const { version, description } = createRequire(import.meta.url)('../../package.json');

export const program = new Command('ynuo')
  .description(description)
  .version(version)
  .exitOverride()
  .configureOutput({ writeOut: print, writeErr: (text) => note(scrub(text)) });

function add(declared: Command): Command {
  program.addCommand(declared.copyInheritedSettings(program));
  return declared;
}

/** Adds a command whose file is loaded only when it runs, so that `--help` stays quick. */
function command(usage: string, summary: string, load: () => Promise<CommandModule>): Command {
  return add(declareCommand(usage, summary)).action(async (...parameters) => {
    const status = await (await load()).default(...(parameters as never[]));
    if (typeof status === 'number') process.exitCode = status;
  });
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

const json = new Option('--json', 'print JSON');
const unmask = new Option('--unmask', 'print the real values in the result and in requests');
const taskQueue = new Option('--task-queue <name>', 'the task queue (default: ynuo)');

function withRequest(declared: Command): Command {
  return declared
    .option('--agent <name>', 'the agent, where the config has several')
    .option('--plan <file>', 'a plan in JSON or YAML')
    .option('--template <name>', "one of the agent's templates")
    .option('--input <name=value>', 'an input, as JSON or text (repeatable)', collect)
    .addOption(new NoInputOption('--no-input', 'fail where the task would wait for a person'))
    .option('--approve-plan', 'show the plan to a person before any of it runs')
    .option('--id <id>', 'the task ID; the same request again joins that task')
    .addOption(new Option('--mode <mode>', 'skip choosing a mode').choices(['direct', 'react', 'plan', 'team']))
    .option('--session <name>', 'share a summary with earlier tasks of this session')
    .option('--principal <id>', 'whom the task acts for')
    .option('--permission <name>', "one of the principal's permissions (repeatable)", collect)
    .option('--context <name=value>', 'non-secret data for tools, or a JSON object (repeatable)', collect)
    .option('--limit <name=value>', 'a limit such as maxTokens=50000 (repeatable)', collect)
    .option('--label <name=value>', 'a label by which to find the task (repeatable)', collect)
    .option('--priority <1-5>', '1 goes first (default: 3)', Number)
    .addOption(taskQueue)
    .addOption(json);
}

program
  .command('init')
  .description('make a project in this folder, with an example that needs no model')
  .action(async () => (await import('./commands/init.js')).default());
withRequest(
  command(
    'run [goal]',
    'run a task to its end; with no request, finish the open ones',
    () => import('./commands/run.js'),
  ),
)
  .addOption(unmask)
  .addOption(new Option('--dry-run', 'make the reads and check every rule, but write nothing').conflicts('taskQueue'))
  .option(
    '--requests <file>',
    'with --dry-run: a request on each line, as JSON; all count toward caps and keys together',
  );
command('chat', 'talk to an agent, one message a line', () => import('./commands/chat.js'))
  .option('--agent <name>', 'the agent, where the config has several')
  .option('--session <name>', 'go on with this conversation (default: a new one)')
  .addOption(new Option('--mode <mode>', 'skip choosing a mode').choices(['direct', 'react', 'plan', 'team']))
  .option('--principal <id>', 'whom the agent acts for')
  .option('--permission <name>', "one of the principal's permissions (repeatable)", collect)
  .option('--context <name=value>', 'non-secret data for tools, or a JSON object (repeatable)', collect)
  .option('--limit <name=value>', 'a limit for each turn, such as maxTokens=50000 (repeatable)', collect)
  .addOption(taskQueue);
command('dev', 'run the embedded server, its UI, a worker and the console', () => import('./commands/dev.js'))
  .addOption(taskQueue)
  .option('--console-port <port>', "the console's port on 127.0.0.1 (default: 8234, or a free one)", Number)
  .option(
    '--permission <name>',
    "a permission of the console's user, to approve and start tasks with (repeatable)",
    collect,
  )
  .addOption(new Option('--no-console', 'serve no console').conflicts(['consolePort', 'permission']));
command('worker', 'run a worker', () => import('./commands/worker.js')).addOption(taskQueue);
command('mcp', "serve the config's agents and templates as MCP tools", () => import('./commands/mcp.js'))
  .addOption(new Option('--http [address]', 'serve Streamable HTTP at IP:port or a port, not stdio').preset('8765'))
  .option('--allow-host <name>', 'a name besides localhost under which it is reached (repeatable)', collect)
  .option('--agent <name>', 'serve only this agent (repeatable)', collect)
  .option('--principal <id>', 'whom the tasks act for')
  .option('--permission <name>', "one of the principal's permissions (repeatable)", collect)
  .option('--context <name=value>', 'non-secret data for tools, or a JSON object (repeatable)', collect)
  .option('--limit <name=value>', 'a limit for each task, such as maxTokens=50000 (repeatable)', collect)
  .option('--no-worker', 'leave the tasks to other workers')
  .option('--cwd <folder>', "the project's folder, for a client that starts the command elsewhere")
  .addOption(new Option('--channel <descriptor>').argParser(Number).hideHelp())
  .addOption(taskQueue);
withRequest(command('start [goal]', 'start a task and print its ID', () => import('./commands/start.js')));

command('list', 'list tasks: the open ones, then the latest', () => import('./commands/list.js'))
  .option('--open', 'only tasks that have not ended')
  .option('--principal <id>', "only this principal's")
  .option('--agent <name>', "only this agent's")
  .option('--session <name>', "only this session's")
  .option('--label <name=value>', 'only tasks with this label (repeatable)', collect)
  .option('--dry-run', 'list dry runs in place of real tasks')
  .option('--after <cursor>', 'go on where an earlier list ended')
  .option('--task-queue <name>', 'only tasks on this queue')
  .option('--count <count>', 'how many', Number, 50)
  .addOption(json);
command('waiting', 'list the open requests to a person', () => import('./commands/waiting.js'))
  .option('--agent <name>', "only this agent's")
  .option('--principal <id>', "only this principal's")
  .option('--task-queue <name>', 'only tasks on this queue')
  .option('--count <count>', 'how many', Number, 50)
  .addOption(json);
command('show <task>', "show a task's steps, timeline, requests and result", () => import('./commands/show.js'))
  .option('--step <id>', "one step's attempts, inputs, outputs and decisions")
  .option('--follow', 'print the timeline as it grows, until the task ends')
  .addOption(new Option(unmask.flags, unmask.description).conflicts(['step', 'follow']))
  .addOption(json);
command(
  'report <task>',
  'write a page on what a task did, and why',
  () => import('./commands/report.js'),
).requiredOption('--out <file>', 'the HTML file to write');

for (const declared of [...taskCommands, ...ruleCommands]) add(declared);
command('rerun <task>', 'start a new task that reuses the results before a step', () => import('./commands/rerun.js'))
  .requiredOption('--from <step>', 'the first step to run again')
  .option('--id <id>', 'the ID of the new task')
  .option('--yes', 'repeat writes without asking')
  .addOption(unmask)
  .addOption(json);
command(
  'audit [task]',
  'print the attempts, refusals, verdicts, commands and halts',
  () => import('./commands/audit.js'),
)
  .option('--label <name=value>', 'only of tasks with this label (repeatable)', collect)
  .option('--tool <name>', "only this tool's", onlyOnce)
  .option('--agent <name>', "only this agent's", onlyOnce)
  .option('--principal <id>', "only this principal's", onlyOnce)
  .option('--since <time>', 'only from then on: a date, a time, or a duration such as 30d', onlyOnce)
  .option('--until <time>', 'only before then', onlyOnce)
  .option('--call <request ID>', 'trace one call to its request, sources, approvers and model', onlyOnce)
  .option('--csv', 'print CSV in place of JSON Lines')
  .option('--task-queue <name>', 'without the store: a queue whose workers have it (default: ynuo)');
command(
  'replay [tasks...]',
  "run recorded tasks under today's config, and list the writes that differ",
  () => import('./commands/replay.js'),
)
  .option('--agent <name>', "only this agent's", onlyOnce)
  .option('--since <time>', 'only tasks that started then or later: a date, a time, or a duration such as 7d', onlyOnce)
  .option('--until <time>', 'only tasks that started before then', onlyOnce)
  .option('--real-reads', 'make the reads that the record lacks')
  .option('--max-tokens <count>', 'ask no model once this many are spent (default: 1000000)', Number)
  .option('--max-cost <amount>', 'nor once this much is, by the prices that the models state', Number)
  .option('--parallel <count>', 'tasks at once', Number, 8)
  .option('--out <file>', 'also write the differences as an HTML page')
  .addOption(json);
command('case <task>', 'write a recorded task as a case for `ynuo eval`', () => import('./commands/case.js')).option(
  '--out <file>',
  'the case file to write (default: print it)',
);
command('doctor', 'check the config, Temporal, the store, MCP servers and models', () => import('./commands/doctor.js'))
  .option(
    '--context <name=value>',
    'the context for a model that is a function, or a JSON object (repeatable)',
    collect,
  )
  .option('--full-window', "fill most of each model's window, and pay for those tokens")
  .addOption(taskQueue)
  .addOption(json);
command('tools [query]', "list or search the agents' tools", () => import('./commands/tools.js'))
  .option('--agent <name>', 'only this agent')
  .option('--count <count>', 'how many matches', Number, 10)
  .addOption(json);

command(
  'eval <files...>',
  'run cases several times each, and measure how they went',
  () => import('./commands/eval.js'),
)
  .option('--runs <count>', 'runs of each case (default: 3, or as many as were recorded)', Number)
  .option('--case <name>', 'only this case (repeatable)', collect)
  .option('--parallel <count>', 'runs at once', Number, 1)
  .option('--real-writes <tool>', 'let this tool write where a case has no stub for it (repeatable)', collect)
  .option('--record <file>', "save the model's replies")
  .addOption(new Option('--replay <file>', 'answer from a recording, with no model').conflicts('record'))
  .option('--baseline <file>', 'fail on a regression from this baseline')
  .option('--save-baseline <file>', 'save the figures as a baseline')
  .addOption(json);

command('memory', 'list, search or forget what agents have noted', () => import('./commands/memory.js'))
  .argument('[action]', 'list, search or forget', 'list')
  .argument('[words...]', 'what to search for, or the IDs of the notes to forget')
  .option('--agent <name>', "only this agent's")
  .option('--principal <id>', "only this principal's")
  .option('--all', 'forget the notes, templates and sessions of one agent and principal')
  .addOption(json);
command('templates', 'list, show, accept, export or remove learned templates', () => import('./commands/templates.js'))
  .argument('[action]', 'list, show, accept, export or remove', 'list')
  .argument('[id]', 'the template')
  .option('--agent <name>', "list only this agent's")
  .option('--principal <id>', "list only this principal's")
  .option('--name <name>', 'the name of an exported template')
  .addOption(json);
command('store', 'copy the SQLite store to the Postgres of YNUO_DATABASE_URL', () => import('./commands/store.js'))
  .argument('<action>', 'copy')
  .addOption(json);
command('usage', 'sum up tasks, tokens and cost by principal and agent', () => import('./commands/usage.js'))
  .option('--principal <id>', "only this principal's")
  .option('--agent <name>', "only this agent's")
  .option('--since <time>', 'only tasks that started then or later: a date, a time, or a duration such as 30d')
  .option('--until <time>', 'only tasks that started before then')
  .addOption(json);
command('erase', 'remove all data and ended workflows of one principal', () => import('./commands/erase.js'))
  .requiredOption('--principal <id>', 'whose')
  .option('--include-unknown', 'also tasks with no ending that Temporal no longer knows')
  .option('--yes', "don't ask in a terminal")
  .addOption(taskQueue)
  .addOption(json);
command('prune', "remove ended tasks' old data from the store", () => import('./commands/prune.js'))
  .option('--older-than <duration>', 'how long ago a task was last active', '30d')
  .option('--include-unknown', 'also tasks with no ending that Temporal no longer knows')
  .option('--dry-run', 'remove nothing')
  .addOption(json);
