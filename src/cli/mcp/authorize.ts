import { createHash, timingSafeEqual } from 'node:crypto';
import { YnuoError } from '../../core/errors.js';
import { checkCaller } from '../../http/options.js';
import { callUser } from '../../platform/user-code.js';
import { setting } from '../../server/settings.js';
import type { Config } from '../project/config.js';
import type { McpCaller } from './caller-tasks.js';

/** Says whom an HTTP request acts for, or refuses it by returning nothing. */
export type Authorize = (request: Request) => Promise<McpCaller | undefined>;

/** `fixed` is the caller that the command line names. A request with the right token acts as that caller. */
export function authorizer({ authorize }: Config, fixed: McpCaller): Authorize {
  const token = setting('YNUO_MCP_TOKEN');
  if (token !== undefined && authorize) {
    throw new YnuoError('bad_usage', 'YNUO_MCP_TOKEN is set, and the config exports authorize. Remove one of them.');
  }
  if (token !== undefined) return async (request) => (hasToken(request, token) ? fixed : undefined);
  if (!authorize) {
    throw new YnuoError(
      'bad_usage',
      'Over HTTP, callers must prove who they are. Set YNUO_MCP_TOKEN to a long random text, or export authorize from the config.',
    );
  }
  if (typeof authorize !== 'function')
    throw new YnuoError('bad_config', 'The config must export authorize as a function of the request.');
  if (fixed.principal || fixed.context) {
    throw new YnuoError(
      'bad_usage',
      "The config's authorize gives the principal and the context. Leave out --principal, --permission and --context.",
    );
  }
  return async (request) => {
    const caller = await callUser('the config\'s "authorize" function', () => authorize(request.clone()));
    return caller ? checkCaller(caller) : undefined;
  };
}

function hasToken({ headers }: Request, token: string): boolean {
  const given = /^Bearer +(.+)$/i.exec(headers.get('authorization') ?? '')?.[1];
  // Hashes have one length, so the comparison takes the same time whatever was sent.
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return given !== undefined && timingSafeEqual(hash(given), hash(token));
}
