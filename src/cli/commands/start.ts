import { isPolled, noWorkerError } from '../../client/workers.js';
import { defaultTaskQueue } from '../../core/names.js';
import { closeAgents, findAgent, loadAgents } from '../../define/agents/load-agent.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { uiLinkTo } from '../../report/snapshot.js';
import { connect } from '../access/connect.js';
import { type RequestOptions, readRequest } from '../arguments/request.js';
import { findConfig } from '../project/config.js';

export default async function start(goal: string | undefined, options: RequestOptions): Promise<void> {
  const { taskQueue = defaultTaskQueue } = options;
  // The config may be on the workers' machines alone. The task then does the checking.
  const config = await findConfig(options);
  const agents = config && (await loadAgents(config.agents, { taskQueue, allowUnavailable: true }));
  if (agents) await closeAgents(agents);
  const request = await readRequest(goal, options, agents && findAgent(agents, options.agent), { runsHere: false });

  const { server, temporal, ynuo } = await connect(config, { start: true });
  const { id } = await ynuo.start({ ...request, id: options.id, taskQueue });
  await (options.json ? printJson({ taskId: id }) : print(id));
  const link = uiLinkTo(server, id);
  if (!(await isPolled(temporal, taskQueue))) note(noWorkerError(taskQueue).message);
  else if (link) note(link);
}
