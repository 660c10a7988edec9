// The commands for halts, keys and caps, one entry each. `--help` loads this file, so heavy imports must stay lazy.
import type { Command } from 'commander';
import type { YnuoClient } from '../client/index.js';
import type { HaltScope, OperatorNote } from '../core/contracts/controls.js';
import { messageOf, YnuoError } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import { note, print, printJson } from '../platform/terminal/output.js';
import { oneLine } from '../platform/terminal/text.js';
import { readValue } from './arguments/values.js';
import { byOption, currentUser } from './arguments/verdicts.js';
import { declareCommand, onlyOnce } from './declare-command.js';
import { commandLine } from './output/command-line.js';
import { describeHalts, describeReservations, describeScope } from './output/rules.js';
import type { ConfigOption } from './project/config.js';

type Options<Own = object> = ConfigOption & { taskQueue?: string; json?: boolean } & Own;

function declareRuleCommand(usage: string, summary: string): Command {
  return declareCommand(usage, summary).option('--task-queue <name>', 'a queue that uses the store (default: ynuo)');
}

/** One that goes into the audit, with who decided and why. */
function declareDecision(usage: string, summary: string): Command {
  return declareRuleCommand(usage, summary).option('--reason <text>', 'why, for the audit').addOption(byOption);
}

function signed({ by = currentUser(), reason }: OperatorNote): OperatorNote {
  return { by, reason };
}

async function clientFor(options: Options): Promise<YnuoClient> {
  const { connectExisting } = await import('./access/connect.js');
  return (await connectExisting(options, options.taskQueue)).ynuo;
}

export const ruleCommands: Command[] = [
  declareRuleCommand('halt', 'make writes and undos wait: all, or those that match every filter')
    .option('--agent <name>', "only this agent's, with its sub-agents'", onlyOnce)
    .option('--tool <name>', "only this tool's", onlyOnce)
    .option('--principal <id>', "only this principal's", onlyOnce)
    .requiredOption('--reason <text>', 'why, for the audit and the status of the tasks that wait')
    .addOption(byOption)
    .option('--json', 'print JSON')
    .action(async (options: Options<HaltScope & { reason: string; by?: string }>) => {
      const { agent, tool, principal, reason, by = currentUser(), taskQueue } = options;
      const halt = await (await clientFor(options)).halt({ agent, tool, principal, reason, by });
      await (options.json ? printJson(halt) : print(halt.id));
      const lift = commandLine('lift', halt.id, ...(taskQueue ? ['--task-queue', taskQueue] : []));
      note(`Halted ${describeScope(halt)}. Calls in flight will finish. To go on: ${lift}`);
      // Only now, since tool sources can be slow to start, and the workers may have another config.
      const { findUnknownNames } = await import('./project/unknown-names.js');
      const warnings = await findUnknownNames(options).catch((error) => [
        `The names could not be checked. ${messageOf(error)}`,
      ]);
      for (const warning of warnings) note(`Warning: ${oneLine(warning)}`);
    }),

  declareDecision('lift <halt>', 'end a halt').action(async (id: string, options: Options<OperatorNote>) => {
    const ynuo = await clientFor(options);
    await ynuo.lift(id, signed(options));
    const { length } = await ynuo.halts();
    note(`Lifted ${oneLine(id)}.${length > 0 ? ` Halts that are still in force: ${length}.` : ''}`);
  }),

  declareRuleCommand('halts', 'list the halts in force')
    .option('--json', 'print JSON')
    .action(async (options: Options) => {
      const halts = await (await clientFor(options)).halts();
      if (options.json) await printJson(halts);
      else if (halts.length > 0) await print(describeHalts(halts));
      else note('No halt is in force.');
    }),

  declareRuleCommand('reservations', 'show what holds a once key or a cap; with no filter, all caps and doubts')
    .option('--tool <name>', 'the tool whose key it is')
    .option('--key <value>', 'the key, as JSON or text')
    .option('--cap <name>', 'the cap')
    .option('--by <value>', 'the value of the cap\'s "by", as JSON or text')
    .option('--json', 'print JSON')
    .action(async (options: Options<Partial<Record<'tool' | 'key' | 'cap' | 'by', string>>>) => {
      const { tool, key, cap, by } = options;
      const given = Object.entries({ tool, key, cap, by }).flatMap(([name, text]) => (text === undefined ? [] : name));
      if (!['', 'tool,key', 'cap', 'cap,by'].includes(given.join()))
        throw new YnuoError('bad_usage', 'Give --tool and --key, or --cap with its --by if it has one, or no filter.');
      const ofKey = tool === undefined ? undefined : { tool, key: readValue(key ?? '') };
      const ofCap = cap === undefined ? undefined : { cap, by: by && readValue(by) };
      const found = await (await clientFor(options)).reservations(ofKey ?? ofCap);
      if (options.json) await printJson(found);
      else if (found.caps.length + found.writes.length > 0) await print(describeReservations(found));
      else if (ofKey) note('No write holds this key.');
      else
        note(
          ofCap
            ? 'Nothing counts toward this cap. Check its name and --by.'
            : 'No cap is used, and no key is in doubt.',
        );
    }),

  declareDecision('settle <request> <outcome>', 'say what became of a write that an ended task left in doubt')
    .usage('[options] <request> <happened|absent>')
    .action(async (requestId: string, outcome: string, options: Options<OperatorNote>) => {
      if (outcome !== 'happened' && outcome !== 'absent')
        throw new YnuoError('bad_usage', `The outcome must be happened or absent, not ${quote(outcome)}.`);
      await (await clientFor(options)).settle(requestId, { outcome, ...signed(options) });
      note(`Settled ${oneLine(requestId)} as ${outcome}.`);
    }),

  declareDecision('free', 'let a write with a once key be made again')
    .requiredOption('--tool <name>', 'the tool whose key it is')
    .requiredOption('--key <value>', 'the key, as JSON or text')
    .action(async (options: Options<OperatorNote & { tool: string; key: string }>) => {
      await (await clientFor(options)).free({ tool: options.tool, key: readValue(options.key), ...signed(options) });
      note('Freed the key. The earlier write stays in force, and still counts toward its caps.');
    }),
];
