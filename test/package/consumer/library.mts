// Each result is exported with its type inferred, which compiles only if the package lets a user name that type.
import { defineAgent, defineTool, withContext } from 'ynuo';
import { createClient } from 'ynuo/client';
import { createTestEnvironment, scriptedModel } from 'ynuo/testing';
import { mcpTools, webCollect } from 'ynuo/tools';
import { createActivities, createWorker } from 'ynuo/worker';
import { z } from 'zod';

export const double = defineTool({
  name: 'double',
  description: 'Doubles a number.',
  input: z.object({ n: z.number() }),
  // @ts-expect-error: the user's zod types the arguments.
  check: (_output, { n }) => n.toUpperCase(),
  run: ({ n }) => n * 2,
});
export const files = mcpTools({ name: 'files', command: 'files-server' });
export const collect = webCollect();
export const plain = defineAgent({ name: 'plain', tools: [double, files, collect] });
export const typed = defineAgent({ name: 'typed', output: z.object({ total: z.number() }) });
export const { defineAgent: defineShopAgent, defineTool: defineShopTool } = withContext<{ tenant: string }>();
export const shop = defineShopAgent({ name: 'shop', input: z.object({ id: z.string() }), tools: [double] });

export const activities = createActivities({ agents: [plain] });
export const worker = await createWorker({ agents: [typed] });
export const environment = await createTestEnvironment({ agents: [typed] });
export const model = await scriptedModel(['Hello.']);

export const client = await createClient();
export const task = await client.start({ agent: typed, goal: 'Add up.' });
export const untyped = client.task('id');
export const { state, steps, waitingFor } = await task.status();
export const result = await task.result();
export const { usage, reason } = result;
export const done = result.status === 'done' ? result : undefined;
export const total: number | undefined = result.status === 'done' ? result.output?.total : undefined;
// @ts-expect-error: the agent's schema types the output.
export const wrong: string | undefined = result.status === 'done' ? result.output?.total : undefined;
