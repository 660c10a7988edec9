// Arguments, inputs and answers arrive as JSON. A schema that asks for a Set, say, would refuse every one of them.
import type { LateSchema, Schema } from './schema.js';
import { isStandardSchema, type StandardSchema } from './standard-schema.js';

// biome-ignore lint/suspicious/noExplicitAny: the insides of schema libraries, which differ with each kind of schema.
type Insides = Record<string, any>;

const lackingTypes = ['set', 'map', 'symbol', 'function', 'file', 'blob', 'nan'];
const jsonClasses: unknown[] = [Object, Array];
/** Where zod 3 and 4 keep the schemas that a part of the given value must fit. */
const innerKeys = 'element type innerType items rest valueType catchall left right in schema'.split(' ');
/** A lazy schema may make a new one at each call, and so never end. */
const maxSchemas = 10_000;
const maxDepth = 100;

/** Says why no JSON value can pass the schema or one of its fields, if that is so. */
export function beyondJson(schema: Schema): string | undefined {
  if (!isStandardSchema(schema)) return undefined;
  const type = findInZod((schema as LateSchema).original ?? schema) ?? findInOthers(schema as StandardSchema);
  if (!type) return undefined;
  return `asks for a value of the type "${type}", which JSON can't carry. Take what JSON has and convert it, as in z.array(z.string()).transform((list) => new Set(list)).`;
}

function findInZod(root: Insides): string | undefined {
  const found = new Map<Insides, string | undefined>();
  function visit(schema: Insides | undefined, depth: number): string | undefined {
    const def: Insides | undefined = schema?._zod?.def ?? schema?._def;
    if (!schema || !def || depth > maxDepth || found.size > maxSchemas) return undefined;
    if (!found.has(schema)) found.set(schema, undefined).set(schema, inspect(def, schema._zod?.bag.Class, depth));
    return found.get(schema);
  }
  function inspect(def: Insides, ofClass: Insides | undefined, depth: number): string | undefined {
    const type = def.typeName?.slice('Zod'.length).toLowerCase() ?? def.type;
    if (lackingTypes.includes(type)) return type;
    if (ofClass) return jsonClasses.includes(ofClass) ? undefined : ofClass.name;
    // It is given what the function returns.
    if (def.effect?.type === 'preprocess') return undefined;
    const within = (schemas: Insides[]): (string | undefined)[] => schemas.map((inner) => visit(inner, depth + 1));
    if (Array.isArray(def.options)) {
      const branches = within(def.options);
      return branches.every(Boolean) ? branches[0] : undefined;
    }
    const fields = Object.values<Insides>((typeof def.shape === 'function' ? def.shape() : def.shape) ?? {});
    return within([...fields, def.getter?.(), ...innerKeys.flatMap((key) => def[key])]).find(Boolean);
  }
  return visit(root, 0);
}

/** Valibot and ArkType report these types while they make a JSON Schema. */
function findInOthers({ '~standard': { vendor, jsonSchema } }: StandardSchema): string | undefined {
  let found: string | undefined;
  const noteClass = (ofClass: Insides): object => {
    if (!jsonClasses.includes(ofClass)) found ??= ofClass.name;
    return {};
  };
  const libraryOptions = {
    valibot: {
      errorMode: 'ignore',
      overrideSchema({ valibotSchema }: Insides): undefined {
        if (valibotSchema.type === 'instance') noteClass(valibotSchema.class);
        if (lackingTypes.includes(valibotSchema.type)) found ??= valibotSchema.type;
      },
    },
    arktype: { fallback: { default: () => ({}), date: () => ({}), proto: ({ proto }: Insides) => noteClass(proto) } },
  }[vendor];
  try {
    if (libraryOptions) jsonSchema.input({ target: 'draft-07', libraryOptions });
  } catch {
    // A schema that can't be described at all is refused for that.
  }
  return found;
}
