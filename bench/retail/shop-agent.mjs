import { defineAgent, defineTool, ToolError } from 'ynuo';
import { Refusal } from '../chaos/shop.mjs';
import { callTool } from './tools.mjs';

/** The agent under test. `findDatabase(taskId)` gives the copy of the shop that a task works on. */
export function defineShopAgent({ schemas, instructions, model, findDatabase }) {
  const tools = schemas.map(({ name, description, parameters, write, approval }) =>
    defineTool({
      name,
      description,
      input: parameters,
      effect: write ? 'write' : 'read',
      approval,
      async run(args, { taskId }) {
        const db = await findDatabase(taskId);
        try {
          return callTool(db, name, args);
        } catch (error) {
          throw error instanceof Refusal ? new ToolError(error.message) : error;
        }
      },
    }),
  );
  return defineAgent({ name: 'retail', instructions, tools, model });
}
