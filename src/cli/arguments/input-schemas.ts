// What is known of each input's type, so that `--input id=1042` can be read as the text or number that is wanted.

import { isObject } from '../../core/json.js';
import { soleReference } from '../../core/references.js';
import { findTemplate, type LoadedAgent } from '../../define/agents/load-agent.js';
import { type Schema, toJsonSchema } from '../../platform/schemas/schema.js';

type Schemas = Record<string, unknown>;

function fieldsOf(schema: Schema | undefined): Schemas {
  const properties = schema && toJsonSchema(schema, 'input').properties;
  return isObject(properties) ? properties : {};
}

/** The inputs that a plan, not yet checked, passes whole as an argument of a tool. */
function passedToTools(agent: LoadedAgent, plan: unknown): Schemas {
  const steps = isObject(plan) && Array.isArray(plan.steps) ? plan.steps.filter(isObject) : [];
  const entries = steps.flatMap(({ tool, args }) =>
    Object.entries(isObject(args) ? args : {}).flatMap(([field, value]) => {
      const reference = soleReference(value);
      const name = reference?.root === 'inputs' && reference.path.length === 1 && reference.path[0];
      const schema = name && typeof tool === 'string' && fieldsOf(agent.tools.get(tool)?.input)[field];
      return isObject(schema) && Object.keys(schema).length > 0 ? [[name, schema]] : [];
    }),
  );
  return Object.fromEntries(entries);
}

export function inputSchemas(agent: LoadedAgent, { template, plan }: { template?: string; plan?: unknown }): Schemas {
  return {
    ...passedToTools(agent, plan),
    ...fieldsOf(agent.definition.input),
    ...(template && findTemplate(agent, template).inputs),
  };
}
