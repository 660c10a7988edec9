// DBOS with its default settings: an agent's loop is a workflow, and each call of the model or a tool is a step.
import { DBOS } from '@dbos-inc/dbos-sdk';
import OpenAI from 'openai';
import { goalOf, instructions, toolDescription, toolName } from '../support/links.mjs';

const parameters = { type: 'object', properties: { link: { type: 'string' } }, required: ['link'] };
const tools = [{ type: 'function', function: { name: toolName, description: toolDescription, parameters } }];

export async function open({ databaseUrl, modelUrl, followLink }) {
  const openai = new OpenAI({ apiKey: 'none', baseURL: modelUrl });
  const callTool = (args) => DBOS.runStep(() => followLink(args), { name: toolName });
  const askModel = async (messages) =>
    (await openai.chat.completions.create({ model: 'scripted', messages, tools })).choices[0].message;

  async function agent(goal) {
    const messages = [
      { role: 'system', content: instructions },
      { role: 'user', content: goal },
    ];
    for (;;) {
      const reply = await DBOS.runStep(() => askModel(messages), { name: 'askModel' });
      if (!reply.tool_calls) return reply.content;
      // Steps may run at once if they start in a fixed order.
      const calls = reply.tool_calls.map((call) => callTool(JSON.parse(call.function.arguments)));
      messages.push(reply);
      for (const [index, { value, reason }] of (await Promise.allSettled(calls)).entries()) {
        const content = JSON.stringify(value ?? String(reason));
        messages.push({ role: 'tool', tool_call_id: reply.tool_calls[index].id, content });
      }
    }
  }

  async function chain(first, length) {
    let link = first;
    for (let step = 0; step < length; step++) link = (await callTool({ link })).next;
    return link;
  }

  const workflows = { agent: DBOS.registerWorkflow(agent), chain: DBOS.registerWorkflow(chain) };
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl: databaseUrl, logLevel: 'error' });
  await DBOS.launch();
  // The handle from a start has its result at once, while one that is looked up polls the database.
  const handles = new Map();
  return {
    async start(task) {
      const [workflow, ...args] = task.givenPlan
        ? [workflows.chain, task.links[0], task.length]
        : [workflows.agent, goalOf(task)];
      handles.set(task.id, await DBOS.startWorkflow(workflow, { workflowID: task.id })(...args));
    },
    result: (id) => (handles.get(id) ?? DBOS.retrieveWorkflow(id)).getResult(),
  };
}
