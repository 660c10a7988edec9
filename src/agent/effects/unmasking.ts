import type { Json } from '../../core/json.js';
import type { Tool } from '../../define/tools/tool.js';
import type { TaskContext } from '../../runtime/task-context.js';

/** The arguments with the real values that this tool may have in place of their placeholders. */
export function unmaskArguments(task: TaskContext, tool: Tool, args: Json): Promise<Json> | Json {
  return tool.unmask ? task.redactor.restore(args) : args;
}
