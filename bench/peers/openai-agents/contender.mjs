// Temporal's plugin for the OpenAI Agents SDK, set up as its README shows, with its default timeouts.
import { fileURLToPath } from 'node:url';
import { OpenAIProvider } from '@openai/agents-openai';
import { Client, Connection } from '@temporalio/client';
import { OpenAIAgentsPlugin } from '@temporalio/openai-agents';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { goalOf, instructions, toolDescription, toolName } from '../support/links.mjs';

/** A dynamic import among the dependencies would split the bundle, and the sandbox can't load chunks. */
const inOneChunk = (config) => ({ ...config, output: { ...config.output, asyncChunks: false } });

export async function open({ address, taskQueue, modelUrl, followLink }) {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const modelProvider = new OpenAIProvider({ apiKey: 'none', baseURL: modelUrl, useResponses: false });
  const plugins = [new OpenAIAgentsPlugin({ modelProvider })];
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue,
    workflowsPath: fileURLToPath(new URL('workflows.mjs', import.meta.url)),
    bundlerOptions: { webpackConfigHook: inOneChunk },
    activities: { [toolName]: followLink },
    plugins,
  });
  void worker.run();
  const { workflow } = new Client({ connection: await Connection.connect({ address }), plugins });
  const tool = { name: toolName, description: toolDescription };
  return {
    async start(task) {
      // The default limit would end a long chain early.
      const args = [{ goal: goalOf(task), instructions, tool, maxTurns: task.length + 1 }];
      await workflow.start('followLinks', { workflowId: task.id, taskQueue, args });
    },
    result: (id) => workflow.getHandle(id).result(),
  };
}
