// Code mode on LangGraph's functional API, with the SQLite checkpointer. One model call writes a program, which then
// runs with the tools. That call and each call of a tool are durable tasks.
import { join } from 'node:path';
import { entrypoint, task } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { ChatOpenAI } from '@langchain/openai';
import { z } from 'zod';
import { goalOf, instructions, toolDescription, toolName } from '../support/links.mjs';
import { runProgram } from '../support/run-program.mjs';

const systemPrompt = `${instructions}
Write lines of JavaScript that do the job and return the answer. Calls need no await, and those of a map run at once.
If the job needs no tool, give the answer and no code.

${toolName}({link: string}): {next: string, text: string} // ${toolDescription}`;

export async function open({ home, modelUrl, followLink }) {
  const model = new ChatOpenAI({ model: 'scripted', apiKey: 'none', configuration: { baseURL: modelUrl } });
  // The scripted model knows a request for a program by this name.
  const writer = model.withStructuredOutput(z.object({ code: z.array(z.string()), answer: z.string() }), {
    name: 'plan',
    method: 'jsonSchema',
  });
  const writeProgram = task('write_program', (goal) =>
    writer.invoke([
      { role: 'system', content: systemPrompt },
      { role: 'user', content: goal },
    ]),
  );
  const input = z.object({ link: z.string() });
  const tools = { [toolName]: task(toolName, (args) => followLink(input.parse(args))) };
  const checkpointer = SqliteSaver.fromConnString(join(home, 'langgraph.db'));
  const agent = entrypoint({ name: 'code_mode', checkpointer }, async (goal) => {
    const { code, answer } = await writeProgram(goal);
    return code.length > 0 ? runProgram(code.join('\n'), tools) : answer;
  });
  const running = new Map();
  return {
    async start(job) {
      running.set(job.id, agent.invoke(goalOf(job), { configurable: { thread_id: job.id } }));
    },
    result: (id) => running.get(id),
  };
}
