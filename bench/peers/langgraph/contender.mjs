// LangChain's standard agent, which is a LangGraph graph, with the SQLite checkpointer.
import { join } from 'node:path';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { z } from 'zod';
import { goalOf, instructions, toolDescription, toolName } from '../support/links.mjs';

export async function open({ home, modelUrl, followLink }) {
  const schema = z.object({ link: z.string() });
  const agent = createAgent({
    model: new ChatOpenAI({ model: 'scripted', apiKey: 'none', configuration: { baseURL: modelUrl } }),
    systemPrompt: instructions,
    tools: [tool(followLink, { name: toolName, description: toolDescription, schema })],
    checkpointer: SqliteSaver.fromConnString(join(home, 'langgraph.db')),
  });
  const running = new Map();
  return {
    async start(task) {
      // The default limit would end a long chain early.
      const config = { configurable: { thread_id: task.id }, recursionLimit: 2 * task.length + 10 };
      running.set(task.id, agent.invoke({ messages: [{ role: 'user', content: goalOf(task) }] }, config));
    },
    result: async (id) => (await running.get(id)).messages.at(-1).text,
  };
}
