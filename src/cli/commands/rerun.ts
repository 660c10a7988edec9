import { YnuoError } from '../../core/errors.js';
import { defaultTaskQueue } from '../../core/names.js';
import type { Effect } from '../../core/task.js';
import type { Agent } from '../../define/agents/agent.js';
import { note } from '../../platform/terminal/output.js';
import { canPrompt, prompt } from '../../platform/terminal/prompt.js';
import { connect } from '../access/connect.js';
import { hasServer } from '../access/server.js';
import { describeEffect } from '../output/result.js';
import { type ConfigOption, findConfig } from '../project/config.js';
import { findOwnQueue, withMemberQueues } from '../project/queues.js';
import { runWithWorkers } from '../running/run-with-workers.js';

interface Options extends ConfigOption {
  from: string;
  id?: string;
  yes?: boolean;
  json?: boolean;
  unmask?: boolean;
}

async function confirm(writes: Effect[], yes = false): Promise<true> {
  note(['These writes would happen again:', ...writes.map(describeEffect)].join('\n'));
  if (yes || (canPrompt() && /^y(es)?$/i.test((await prompt('Make them again? [yes/no] ')) ?? ''))) return true;
  throw new YnuoError('not_confirmed', 'Nothing was run. Add --yes to make them again, or rerun from a later step.');
}

export default async function rerun(id: string, options: Options): Promise<number> {
  const config = await findConfig(options);
  const context = await connect(config, { start: hasServer() });
  const { server, records, ynuo } = context;
  const { taskQueue } = await records.find(id);
  // A shared queue is left to its own workers.
  let queues = new Map<string, Agent[]>();
  if (config && server.embedded) queues = withMemberQueues(config.agents, taskQueue);
  else if (config && taskQueue === findOwnQueue()) queues.set(taskQueue, config.agents);

  const resumeOptions = server.embedded && taskQueue !== defaultTaskQueue ? ['--task-queue', taskQueue] : [];
  return runWithWorkers(
    { context, config, queues, json: options.json, unmask: options.unmask, resumeOptions },
    async (follow) => {
      const { from, yes } = options;
      return follow([await ynuo.task(id).rerun({ from, id: options.id, confirm: (writes) => confirm(writes, yes) })]);
    },
  );
}
