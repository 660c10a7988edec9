import { DefaultLogger, Runtime } from '@temporalio/worker';
import { defineAgent, defineTool } from 'ynuo';
import { createClient } from 'ynuo/client';
import { createWorker } from 'ynuo/worker';
import { z } from 'zod';
import { pretendOwnMachine } from '../../support/own-machine.mjs';
import { goalOf, instructions, toolDescription, toolName } from '../support/links.mjs';
import { planOf } from './plan.mjs';

export async function open({ address, taskQueue, home, modelUrl, liveness, followLink, ...given }) {
  const { effect, local, approval, timeout, isApart, databaseUrl } = given;
  if (isApart) pretendOwnMachine();
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const input = z.object({ link: z.string() });
  // A planner must know a result's fields before it has seen one. The peers see each result before their next call.
  const output = z.object({ next: z.string(), text: z.string() });
  const tool = defineTool({
    name: toolName,
    description: toolDescription,
    input,
    output,
    effect,
    local,
    approval,
    timeout,
    // As the peers do.
    delivery: 'at-least-once',
    run: followLink,
  });
  const model = { name: 'scripted', baseURL: modelUrl, timeout: '30m' };
  const agent = defineAgent({ name: 'bench', instructions, model, tools: [tool] });
  const worker = await createWorker({ agents: [agent], address, taskQueue, home, databaseUrl, liveness });
  void worker.run();
  const client = await createClient({ address, taskQueue, home, databaseUrl });
  return {
    async start(task) {
      const { id, mode, length, givenPlan } = task;
      // The one limit that is raised: a round for each call, and one for the answer.
      const limits = mode === 'react' ? { maxReactSteps: length + 1 } : undefined;
      await client.start(givenPlan ? { id, plan: planOf(task) } : { id, goal: goalOf(task), mode, limits });
    },
    async result(id) {
      const { status, output, reason } = await client.task(id).result();
      if (status !== 'done') throw new Error(`The task ended as ${status}: ${reason?.message}`);
      return output;
    },
  };
}
