// The options that `mcpTools` and `fromAiSdk` share.
import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { suggest } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import { toolFields } from './define-tool.js';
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

const { name: _name, input: _input, run: _run, ...toolOptionFields } = toolFields;

/** `ofEachTool` is what a tool may be given besides the options of `defineTool`. */
export function toolSetFields(ofEachTool: is.Shape = {}): is.Shape<keyof ToolSetOptions> {
  const ofTool = is.options({ ...toolOptionFields, ...ofEachTool });
  return {
    prefix: is.text,
    only: is.texts,
    except: is.texts,
    defaults: ofTool,
    tools: z.record(is.text, ofTool).describe('a plain object of options by tool'),
  };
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
