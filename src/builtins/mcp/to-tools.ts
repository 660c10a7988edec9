import type { Tool as Definition } from '@modelcontextprotocol/client';
import type { Tool } from '../../define/tools/tool.js';
import { checkNames, isTaken, optionsFor } from '../../define/tools/tool-set-options.js';
import type { Connection } from './connection.js';
import { allowingBlocks } from './content.js';
import type { McpOptions, McpToolOptions } from './options.js';

/** A server's definitions as ordinary tools, with the user's options. */
export function toTools(definitions: Definition[], options: McpOptions, connection: Connection): Tool[] {
  // A tool that runs only as an MCP task cannot answer a plain call.
  const callable = definitions.filter(({ execution }) => execution?.taskSupport !== 'required');
  const names = callable.map(({ name }) => name);
  checkNames(options, names, `the MCP server "${options.name}"`);
  return callable
    .filter(({ name }) => isTaken(name, options))
    .map((definition) => {
      const { name, title, description, inputSchema, outputSchema, annotations } = definition;
      const { trustErrors = false, ...given } = optionsFor<McpToolOptions>(name, options);
      const hints = options.trustReadOnlyHints ? annotations : undefined;
      const { effect = hints?.readOnlyHint ? 'read' : 'write' } = given;
      return {
        name: `${options.prefix ?? ''}${name}`,
        description: description?.trim() || title?.trim() || annotations?.title?.trim() || name,
        domain: options.name,
        input: inputSchema,
        output: allowingBlocks(outputSchema),
        effect,
        // `delivery` holds for the user's undo too, of which the server's hint says nothing.
        delivery: effect === 'read' || (hints?.idempotentHint && !given.compensate) ? 'at-least-once' : 'at-most-once',
        untrusted: true,
        ...given,
        run: (args, context) => connection.call(definition, args, context, trustErrors || effect === 'read'),
      };
    });
}
