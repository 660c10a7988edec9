import { describeApprovers } from '../../core/approvers.js';
import { asText, clip } from '../../core/json.js';
import type { OpenWait } from '../../core/task.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { connectExisting } from '../access/connect.js';
import { commandLine } from '../output/command-line.js';
import { checkCount, firstOf, tableOf } from '../output/listing.js';
import type { ConfigOption } from '../project/config.js';

interface Options extends ConfigOption {
  agent?: string;
  principal?: string;
  taskQueue?: string;
  count: number;
  json?: boolean;
}

function subjectOf(wait: OpenWait): string {
  if (wait.kind === 'question') return wait.question;
  return wait.kind === 'plan' ? wait.message : `${wait.tool} ${wait.args === undefined ? '…' : asText(wait.args)}`;
}

function cellsOf(wait: OpenWait): string[] {
  const { rootTaskId, id, kind, agent = '', principal = '' } = wait;
  const approvers = wait.kind === 'approval' && wait.approvers ? describeApprovers(wait.approvers) : '';
  return [rootTaskId, id, kind, agent, principal, clip(subjectOf(wait), 60), approvers];
}

function describeWaits(waits: OpenWait[]): string {
  const rows = waits.map(cellsOf);
  const last = rows.some((cells) => cells.at(-1)) ? 'APPROVERS' : '';
  return tableOf([['TASK', 'REQUEST', 'KIND', 'AGENT', 'PRINCIPAL', 'ABOUT', last], ...rows]);
}

export default async function waiting(options: Options): Promise<void> {
  const { agent, principal, taskQueue, count } = options;
  checkCount(count);
  const { ynuo } = await connectExisting(options);
  const { items: waits, hasMore } = await firstOf(ynuo.waiting({ agent, principal, taskQueue }), count);
  if (options.json) await printJson(waits);
  else if (waits.length === 0) note('Nothing waits for a person.');
  else {
    await print(describeWaits(waits));
    note(`To read a request whole before you settle it: ${commandLine('show', 'TASK')}`);
  }
  if (hasMore) note(`These are the first ${count}. --count shows more.`);
}
