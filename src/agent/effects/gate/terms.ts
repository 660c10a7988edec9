// What a person who is asked about a call is told of its tool and its rules.
import type { CallRules } from '../../../core/contracts/console.js';
import type { JsonObject } from '../../../core/json.js';
import type { Tool } from '../../../define/tools/tool.js';
import { toJsonSchema } from '../../../platform/schemas/schema.js';
import { keepTerms } from '../../../platform/store/log/kept-values.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import type { Passage } from './passage.js';

/** With the passage of a call that needs approval. Without one, its outcome is unknown. */
export async function noteTerms(task: TaskContext, tool: Tool, requestId: string, passage?: Passage): Promise<void> {
  const { limits = [], subjects = [], policy } = passage ?? {};
  const key = limits.find(({ cap }) => cap === undefined)?.label;
  const caps = limits.filter(({ cap }) => cap !== undefined);
  const sources = Object.assign({}, ...subjects.map((subject) => subject.tool.sources));
  const rules: CallRules = {
    permissions: tool.permissions?.length ? [...tool.permissions] : undefined,
    once: key === undefined ? undefined : { key },
    caps: caps.length
      ? caps.map(({ cap: name = '', label: by, amount = 0, max = 0, per }) => ({ name, by, amount, max, per }))
      : undefined,
    sources: Object.keys(sources).length > 0 ? sources : undefined,
    policy,
  };
  const edits = passage?.request.edits ?? [];
  const before = edits[0] && ((await task.load(edits[0].shown.args)) as JsonObject);
  return keepTerms(task.store, task.record, passage ? 'approval' : 'unknown_outcome', requestId, {
    description: tool.description,
    schema: toJsonSchema(tool.input, 'input') as JsonObject,
    rules,
    edit: before && { before, by: [...new Set(edits.flatMap(({ by }) => by ?? []))] },
    capScopes: caps.map(({ scope }) => scope),
  });
}
