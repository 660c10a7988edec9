import { createRequire } from 'node:module';
import { McpServer, type ServerContext, type StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import type { JsonObject } from '../../core/json.js';
import { Call, capabilitiesIn, takesForms } from './call.js';
import { CallerTasks, type McpCaller, type TaskService } from './caller-tasks.js';
import { readArguments, schemaOf } from './parameters.js';
import { reasonFor, toolResult } from './reports.js';
import { tasksExtension } from './tasks-extension.js';
import type { McpTool } from './tools.js';

export interface Service extends TaskService {
  tools: McpTool[];
  /** Starts this process's workers, unless that has been done, and resolves once they run. */
  ready(): Promise<unknown>;
}

const { version } = createRequire(import.meta.url)('../../../package.json');

const instructions = `These tools hand work to durable agents. A call starts a task, and returns its result, or its taskId and where it stands. A task goes on after the call has returned, so ask after it with get_task, and never start it again. Only a person outside MCP can approve what a task wants to do.`;

/** A server for one connection or one HTTP request. It keeps nothing: all that is known of a task is in Temporal. */
export function createServer(service: Service, callerOf: (context: ServerContext) => McpCaller): McpServer {
  const tasksOf = async (context: ServerContext): Promise<CallerTasks> => {
    await service.ready();
    return new CallerTasks(service, callerOf(context));
  };
  const server = new McpServer(
    { name: 'ynuo', version },
    { instructions, capabilities: { tools: { listChanged: false } }, extensions: [tasksExtension(tasksOf)] },
  );
  for (const { name, description, parameters, definitions, annotations, run } of service.tools) {
    const inputSchema = described(schemaOf(parameters, definitions));
    server.registerTool(name, { description, inputSchema, annotations }, async (args, context) => {
      const capabilities = capabilitiesIn(context) ?? server.server.getClientCapabilities();
      let call: Call | undefined;
      try {
        call = new Call(await tasksOf(context), context, takesForms(capabilities));
        return await run(call, readArguments(name, parameters, args));
      } catch (error) {
        const reason = reasonFor(error, context);
        return toolResult({ taskId: reason.code === 'unknown_task' ? undefined : call?.task?.id, error: reason }, true);
      }
    });
  }
  return server;
}

/** A schema that the SDK lists and doesn't enforce. Ynuo's own checks decode more, and say what was meant. */
function described(schema: JsonObject): StandardSchemaWithJSON<JsonObject> {
  const jsonSchema = { input: () => schema, output: () => schema };
  return {
    '~standard': { version: 1, vendor: 'ynuo', validate: (value) => ({ value: value as JsonObject }), jsonSchema },
  };
}
