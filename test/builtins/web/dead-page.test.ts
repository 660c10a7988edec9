import { expect, test } from 'vitest';
import { cleanRecords, gatherInformation, makeTable, webCollect } from 'ynuo/tools';
import { chain, serve as serveAgent } from '../../support/harness.js';
import { serve } from './serve.js';

test('a task that fails on a dead page says which page, and why', async () => {
  const url = `${(await serve({})).origin}/atlas`;
  const tools = [webCollect({ allowPrivate: true }), cleanRecords, makeTable];
  const { ynuo } = await serveAgent({ name: 'a', tools, templates: [gatherInformation({ collect: 'web_collect' })] });
  for (const request of [
    { plan: chain({ id: 'read', tool: 'web_collect', args: { url } }) },
    { template: 'gather_information', inputs: { sources: [url] } },
  ]) {
    const { status, reason } = await (await ynuo.start(request)).result();
    expect(status).toBe('failed');
    expect(reason.message).toMatch(new RegExp(`There is no page at ${url} .*404`));
  }
});
