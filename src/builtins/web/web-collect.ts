import { z } from 'zod';
import { defineTool } from '../../define/tools/define-tool.js';
import type { Tool } from '../../define/tools/tool.js';
import * as is from '../../platform/options.js';
import { type AllowPrivate, parseAddress, privatePolicy } from '../../platform/web/address.js';
import { pageSchema, webLimits } from './page.js';

export interface WebCollectOptions {
  /** Lets the tool read private addresses: all of them, or those of these origins. Default: none. */
  allowPrivate?: AllowPrivate;
}

const input = z.object({ url: z.string().min(1).max(8_000).describe('The address of one public web page.') });

/** The tool `web_collect`, with `web_find` as its fallback for a page that has moved. */
export function webCollect(options: WebCollectOptions = {}): Tool<typeof input, typeof pageSchema> {
  is.checkOptions('webCollect', options, is.options({ allowPrivate: is.anything }));
  const mayBePrivate = privatePolicy(options.allowPrivate);
  const shared = { domain: 'web', input, output: pageSchema, effect: 'read', untrusted: true, address: 'url' } as const;
  // The parser and the encoding tables are loaded on first use.
  const webFind = defineTool({
    ...shared,
    name: 'web_find',
    description: "Finds a page that is gone from its address through the site's own navigation, and reads it.",
    useWhen: 'web_collect said that there is no page at an address.',
    notFor: 'Searching the web.',
    timeout: '45s',
    run: async ({ url }, { signal }) =>
      (await import('./find-page.js')).findPage(parseAddress(url), { mayBePrivate, signal }),
    correctedArgs: (_args, page) => (page.movedFrom ? { url: page.url } : undefined),
  });
  return defineTool({
    ...shared,
    name: 'web_collect',
    description: 'Reads one public web page: its title, main text, lists and tables.',
    useWhen: 'You have the address of a page and need what it says.',
    notFor: 'Searching the web, pages behind a login, or PDF files.',
    limits: `At most ${webLimits.records} records and ${webLimits.textChars} characters of text. Runs no JavaScript.`,
    run: async ({ url }, { signal }) =>
      (await import('./open-page.js')).readPage(parseAddress(url), { mayBePrivate, signal }),
    fallback: webFind,
  });
}
