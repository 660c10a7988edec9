// The options that `mcpTools` and `fromAiSdk` share.
import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { suggest } from '../../core/suggest.js';
import type { Tool } from './tool.js';

/** What such a tool can be given, as with `defineTool`. */
export type ToolOptions = Partial<Omit<Tool, 'name' | 'input' | 'run'>>;

export interface ToolSetOptions<Name extends string = string, Options = ToolOptions> {
  /** Put before each tool's name. `only`, `except` and `tools` use the names without it. */
  prefix?: string;
  only?: Name[];
  except?: Name[];
  /** Options for all of the tools. */
  defaults?: Options;
  /** Options by tool, over `defaults`. */
  tools?: { [Key in Name]?: Options };
}

// The values are checked with the finished tool. Here a misspelt key is caught, before any server starts.
const any = z.unknown().optional();
export const toolOptions = z.strictObject({
  description: any,
  useWhen: any,
  notFor: any,
  limits: any,
  domain: any,
  output: any,
  effect: any,
  timeout: any,
  retries: any,
  fallback: any,
  correctedArgs: any,
  check: any,
  delivery: any,
  reconcile: any,
  compensate: any,
  approval: any,
  once: any,
  caps: any,
  sources: any,
  permissions: any,
  resource: any,
  untrusted: any,
  address: any,
  settles: any,
  repeatable: any,
  unmask: any,
  local: any,
  simulate: any,
} satisfies Record<keyof ToolOptions, unknown>);

export const toolSetOptions = z.strictObject({
  prefix: z.string().optional(),
  only: z.array(z.string()).optional(),
  except: z.array(z.string()).optional(),
  defaults: toolOptions.optional(),
  tools: z.record(z.string(), toolOptions).optional(),
});

/** What is wrong with the options, if anything. `schema` is `toolSetOptions`, or extends it. */
export function optionProblems(schema: z.ZodObject, options: unknown): string | undefined {
  const { error } = schema.safeParse(options);
  if (!error) return undefined;
  const ofTool = (schema.shape.defaults as z.ZodOptional<z.ZodObject>).unwrap();
  for (const issue of error.issues) {
    const known = Object.keys(issue.path.length === 0 ? schema.shape : ofTool.shape);
    if (issue.code === 'unrecognized_keys')
      Object.assign(issue, { message: `${issue.message}.${suggest(issue.keys[0] ?? '', known)}` });
  }
  return z.prettifyError(error);
}

export function isTaken(name: string, { only, except }: ToolSetOptions): boolean {
  return (only?.includes(name) ?? true) && !except?.includes(name);
}

export function optionsFor<Options extends ToolOptions>(
  name: string,
  { defaults, tools = {} }: ToolSetOptions<string, Options>,
): Partial<Options> {
  return { ...defined(defaults), ...defined(Object.hasOwn(tools, name) ? tools[name] : undefined) };
}

/** An `approval: undefined` must not switch the default's off. */
function defined<Options extends ToolOptions>(options?: Options): Partial<Options> {
  return Object.fromEntries(
    Object.entries(options ?? {}).filter(([, value]) => value !== undefined),
  ) as Partial<Options>;
}

/** A misspelt name would silently drop an approval, or let in a tool that was meant to stay out. */
export function checkNames(
  { only = [], except = [], tools = {} }: ToolSetOptions,
  known: string[],
  owner: string,
): void {
  for (const [option, names] of Object.entries({ only, except, tools: Object.keys(tools) })) {
    const missing = names.find((name) => !known.includes(name));
    if (missing === undefined) continue;
    throw new YnuoError(
      'unknown_tool',
      `"${option}" names the tool "${missing}", which ${owner} lacks.${suggest(missing, known)}`,
    );
  }
}
