// Every command with its options, in the order of `--help`. What each does is in `commands`.
import { Option } from 'commander';
import {
  by,
  collect,
  command,
  json,
  mode,
  onlyOnce,
  program,
  taskQueue,
  unmask,
  withCaller,
  withOwnerFilter,
  withRequest,
  withTaskFilter,
} from './declare-command.js';

export { program };

const runs = () => import('./commands/run.js');
const lists = () => import('./commands/lists.js');
const shows = () => import('./commands/show.js');
const verdicts = () => import('./commands/verdicts.js');
const steering = () => import('./commands/steer.js');
const rules = () => import('./commands/rules.js');
const evals = () => import('./commands/eval.js');
const memories = () => import('./commands/memory.js');
const upkeep = () => import('./commands/upkeep.js');

const storeQueue = new Option('--task-queue <name>', 'a queue that uses the store (default: ynuo)');
const auditReason = new Option('--reason <text>', 'why, for the audit');
const includeUnknown = new Option('--include-unknown', 'also tasks with no ending that Temporal no longer knows');

program
  .command('init')
  .description('make a project in this folder, with an example that needs no model')
  .action(async () => (await import('./commands/init.js')).init());
withRequest(command('run [goal]', 'run a task to its end; with no request, finish the open ones', runs, 'run'))
  .addOption(unmask)
  .addOption(new Option('--dry-run', 'make the reads and check every rule, but write nothing').conflicts('taskQueue'))
  .option(
    '--requests <file>',
    'with --dry-run: a request on each line, as JSON; all count toward caps and keys together',
  );
withCaller(command('chat', 'talk to an agent, one message a line', () => import('./commands/chat.js'), 'chat'))
  .option('--agent <name>', 'the agent, where the config has several')
  .option('--session <name>', 'go on with this conversation (default: a new one)')
  .addOption(mode);
command('dev', 'run the embedded server, its UI, a worker and the console', () => import('./commands/dev.js'), 'dev')
  .addOption(taskQueue)
  .option('--console-port <port>', "the console's port on 127.0.0.1 (default: 8234, or a free one)", Number)
  .option(
    '--permission <name>',
    "a permission of the console's user, to approve and start tasks with (repeatable)",
    collect,
  )
  .addOption(new Option('--no-console', 'serve no console').conflicts(['consolePort', 'permission']));
command('worker', 'run a worker', () => import('./commands/worker.js'), 'worker').addOption(taskQueue);
withCaller(
  command('mcp', "serve the config's agents and templates as MCP tools", () => import('./commands/mcp.js'), 'mcp'),
)
  .addOption(new Option('--http [address]', 'serve Streamable HTTP at IP:port or a port, not stdio').preset('8765'))
  .option('--allow-host <name>', 'a name besides localhost under which it is reached (repeatable)', collect)
  .option('--agent <name>', 'serve only this agent (repeatable)', collect)
  .option('--no-worker', 'leave the tasks to other workers')
  .option('--cwd <folder>', "the project's folder, for a client that starts the command elsewhere")
  .addOption(new Option('--channel <descriptor>').argParser(Number).hideHelp());
withRequest(command('start [goal]', 'start a task and print its ID', runs, 'start'));

withOwnerFilter(command('list', 'list tasks: the open ones, then the latest', lists, 'list'))
  .option('--open', 'only tasks that have not ended')
  .option('--session <name>', "only this session's")
  .option('--label <name=value>', 'only tasks with this label (repeatable)', collect)
  .option('--dry-run', 'list dry runs in place of real tasks')
  .option('--after <cursor>', 'go on where an earlier list ended')
  .option('--task-queue <name>', 'only tasks on this queue')
  .option('--count <count>', 'how many', Number, 50)
  .addOption(json);
withOwnerFilter(command('waiting', 'list the open requests to a person', lists, 'waiting'))
  .option('--task-queue <name>', 'only tasks on this queue')
  .option('--count <count>', 'how many', Number, 50)
  .addOption(json);
command('show <task>', "show a task's steps, timeline, requests and result", shows, 'show')
  .option('--step <id>', "one step's attempts, inputs, outputs and decisions")
  .option('--follow', 'print the timeline as it grows, until the task ends')
  .addOption(new Option(unmask.flags, unmask.description).conflicts(['step', 'follow']))
  .addOption(json);
command('report <task>', 'write a page on what a task did, and why', shows, 'report').requiredOption(
  '--out <file>',
  'the HTML file to write',
);

command('replan <task> [reason]', "revise a task's unfinished steps", steering, 'replan')
  .option('--plan <file>', 'steps to put in place of the pending ones')
  .addOption(by);
command('approve <task> [request]', 'let a tool call or a plan go ahead', verdicts, 'approve')
  .option('--args <json>', 'all arguments of the call, in place of its own')
  .option('--permission <name>', 'a permission that the approver holds (repeatable)', collect)
  .option('--reason <text>', 'why, for the record and the tool')
  .addOption(by);
command('reject <task> [request]', 'refuse a tool call or a plan', verdicts, 'reject')
  .option('--reason <text>', 'why, for the record and the agent')
  .addOption(by);
command('answer <task> [request] [answer]', "answer a task's question", verdicts, 'answer')
  .usage('[options] <task> [request] <answer>')
  .addOption(by);
command(
  'resolve <task> [request] [outcome]',
  'say what became of a write: happened, absent or skip',
  verdicts,
  'resolve',
)
  .usage('[options] <task> [request] <happened|absent|skip>')
  .option('--output <value>', "the call's result, where it happened, as JSON or text")
  .addOption(by);
command('emit <task> <event> [value]', 'send a task an outside event, with its value as JSON or text', steering, 'emit')
  .option('--id <id>', 'the same event and ID again count once')
  .addOption(by);
withTaskFilter(command('pause [task]', 'start no more steps; with a filter, for many tasks', steering, 'pause'));
withTaskFilter(command('resume [task]', 'go on after a pause; with a filter, for many tasks', steering, 'resume'));
withTaskFilter(
  command('abort [task]', 'end a task and undo its writes; with a filter, for many tasks', steering, 'abort'),
)
  .option('--keep-writes', 'undo nothing')
  .option('--reason <text>', 'why, for the result');

command('halt', 'make writes and undos wait: all, or those that match every filter', rules, 'halt')
  .option('--agent <name>', "only this agent's, with its sub-agents'", onlyOnce)
  .option('--tool <name>', "only this tool's", onlyOnce)
  .option('--principal <id>', "only this principal's", onlyOnce)
  .requiredOption('--reason <text>', 'why, for the audit and the status of the tasks that wait')
  .addOption(by)
  .addOption(storeQueue)
  .addOption(json);
command('lift <halt>', 'end a halt', rules, 'lift').addOption(auditReason).addOption(by).addOption(storeQueue);
command('halts', 'list the halts in force', rules, 'halts').addOption(storeQueue).addOption(json);
command(
  'reservations',
  'show what holds a once key or a cap; with no filter, all caps and doubts',
  rules,
  'reservations',
)
  .option('--tool <name>', 'the tool whose key it is')
  .option('--key <value>', 'the key, as JSON or text')
  .option('--cap <name>', 'the cap')
  .option('--by <value>', 'the value of the cap\'s "by", as JSON or text')
  .addOption(storeQueue)
  .addOption(json);
command('settle <request> <outcome>', 'say what became of a write that an ended task left in doubt', rules, 'settle')
  .usage('[options] <request> <happened|absent>')
  .addOption(auditReason)
  .addOption(by)
  .addOption(storeQueue);
command('free', 'let a write with a once key be made again', rules, 'free')
  .requiredOption('--tool <name>', 'the tool whose key it is')
  .requiredOption('--key <value>', 'the key, as JSON or text')
  .addOption(auditReason)
  .addOption(by)
  .addOption(storeQueue);

command('rerun <task>', 'start a new task that reuses the results before a step', runs, 'rerun')
  .requiredOption('--from <step>', 'the first step to run again')
  .option('--id <id>', 'the ID of the new task')
  .option('--yes', 'repeat writes without asking')
  .addOption(unmask)
  .addOption(json);
withOwnerFilter(
  command(
    'audit [task]',
    'print the attempts, refusals, verdicts, commands and halts',
    () => import('./commands/audit.js'),
    'audit',
  ),
)
  .option('--label <name=value>', 'only of tasks with this label (repeatable)', collect)
  .option('--tool <name>', "only this tool's", onlyOnce)
  .option('--since <time>', 'only from then on: a date, a time, or a duration such as 30d', onlyOnce)
  .option('--until <time>', 'only before then', onlyOnce)
  .option('--call <request ID>', 'trace one call to its request, sources, approvers and model', onlyOnce)
  .option('--csv', 'print CSV in place of JSON Lines')
  .addOption(storeQueue);
command(
  'replay [tasks...]',
  "run recorded tasks under today's config, and list the writes that differ",
  () => import('./commands/replay.js'),
  'replayTasks',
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
command('case <task>', 'write a recorded task as a case for `ynuo eval`', evals, 'writeCase').option(
  '--out <file>',
  'the case file to write (default: print it)',
);
command(
  'doctor',
  'check the config, Temporal, the store, MCP servers and models',
  () => import('./commands/doctor.js'),
  'doctor',
)
  .option(
    '--context <name=value>',
    'the context for a model that is a function, or a JSON object (repeatable)',
    collect,
  )
  .option('--full-window', "fill most of each model's window, and pay for those tokens")
  .addOption(taskQueue)
  .addOption(json);
command('tools [query]', "list or search the agents' tools", () => import('./commands/tools.js'), 'tools')
  .option('--agent <name>', 'only this agent')
  .option('--count <count>', 'how many matches', Number, 10)
  .addOption(json);
command('eval <files...>', 'run cases several times each, and measure how they went', evals, 'evaluateFiles')
  .option('--runs <count>', 'runs of each case (default: 3, or as many as were recorded)', Number)
  .option('--case <name>', 'only this case (repeatable)', collect)
  .option('--parallel <count>', 'runs at once', Number, 1)
  .option('--real-writes <tool>', 'let this tool write where a case has no stub for it (repeatable)', collect)
  .option('--record <file>', "save the model's replies")
  .addOption(new Option('--replay <file>', 'answer from a recording, with no model').conflicts('record'))
  .option('--baseline <file>', 'fail on a regression from this baseline')
  .option('--save-baseline <file>', 'save the figures as a baseline')
  .addOption(json);

withOwnerFilter(command('memory', 'list, search or forget what agents have noted', memories, 'memory'))
  .argument('[action]', 'list, search or forget', 'list')
  .argument('[words...]', 'what to search for, or the IDs of the notes to forget')
  .option('--all', 'forget the notes, templates and sessions of one agent and principal')
  .addOption(json);
withOwnerFilter(command('templates', 'list, show, accept, export or remove learned templates', memories, 'templates'))
  .argument('[action]', 'list, show, accept, export or remove', 'list')
  .argument('[id]', 'the template')
  .option('--name <name>', 'the name of an exported template')
  .addOption(json);
command('store', 'copy the SQLite store to the Postgres of YNUO_DATABASE_URL', upkeep, 'copyToPostgres')
  .argument('<action>', 'copy')
  .addOption(json);
withOwnerFilter(
  command(
    'usage',
    'sum up tasks, tokens and cost by principal and agent',
    () => import('./commands/usage.js'),
    'usage',
  ),
)
  .option('--since <time>', 'only tasks that started then or later: a date, a time, or a duration such as 30d')
  .option('--until <time>', 'only tasks that started before then')
  .addOption(json);
command('erase', 'remove all data and ended workflows of one principal', upkeep, 'erasePrincipal')
  .requiredOption('--principal <id>', 'whose')
  .addOption(includeUnknown)
  .option('--yes', "don't ask in a terminal")
  .addOption(taskQueue)
  .addOption(json);
command('prune', "remove ended tasks' old data from the store", upkeep, 'prune')
  .option('--older-than <duration>', 'how long ago a task was last active', '30d')
  .addOption(includeUnknown)
  .option('--dry-run', 'remove nothing')
  .addOption(json);
