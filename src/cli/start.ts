import { closeAgents, findAgent, loadAgents } from '../agents/load-agent.js';
import { isPolled, noWorker } from '../client/workers.js';
import { defaultTaskQueue } from '../core/names.js';
import { findConfig } from './support/config.js';
import { type RequestOptions, readRequest } from './support/request.js';
import { connect, linkTo } from './support/session.js';
import { note, print, printJson } from './support/terminal.js';

export default async function start(goal: string | undefined, options: RequestOptions): Promise<void> {
  const { taskQueue = defaultTaskQueue } = options;
  // The config may be on the workers' machines alone. The task then does the checking.
  const config = await findConfig(options);
  const agents = config && (await loadAgents(config.agents, { taskQueue }));
  if (agents) await closeAgents(agents);
  const request = await readRequest(goal, options, agents && findAgent(agents, options.agent), { runsHere: false });

  const { server, temporal, ynuo } = await connect(config, { start: true });
  const { id } = await ynuo.start({ ...request, id: options.id, taskQueue });
  await (options.json ? printJson({ taskId: id }) : print(id));
  const link = linkTo(server, id);
  if (!(await isPolled(temporal, taskQueue))) note(noWorker(taskQueue).message);
  else if (link) note(link);
}
