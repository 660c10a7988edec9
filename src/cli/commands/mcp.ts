import { YnuoError } from '../../core/errors.js';
import { relayToChild } from '../mcp/relay.js';
import type { McpOptions } from '../mcp/serve.js';

export default async function mcp(options: McpOptions): Promise<number> {
  if (options.http === undefined && options.allowHost)
    throw new YnuoError('bad_usage', '--allow-host goes only with --http.');
  if (options.http === undefined && options.channel === undefined) return relayToChild();
  await (await import('../mcp/serve.js')).serve(options);
  return 0;
}
