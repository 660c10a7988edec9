// An MCP server that speaks only the version 2026-07-28. Run as a program, it serves stdio.
import { fileURLToPath } from 'node:url';
import { inputRequired, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

export function modernServer(note = () => {}) {
  const server = new Server({ name: 'modern', version: '1' }, { capabilities: { tools: {} } });
  const inputSchema = { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } };
  server.setRequestHandler('tools/list', () => ({ tools: [{ name: 'inspect', inputSchema }] }));
  server.setRequestHandler('tools/call', async ({ params: { arguments: args, _meta } }, { mcpReq }) => {
    note('called');
    if (args.reply) return args.reply;
    if (args.ask) {
      const name = inputRequired.elicit({ message: 'Who?', requestedSchema: { type: 'object', properties: {} } });
      return inputRequired({ inputRequests: { name } });
    }
    for (const progress of args.progress ?? [])
      await mcpReq.notify({
        method: 'notifications/progress',
        params: { ...progress, progressToken: _meta.progressToken },
      });
    if (args.hang)
      await new Promise((resolve) => mcpReq.signal.addEventListener('abort', () => resolve(note('cancelled'))));
    return { content: [], structuredContent: { args, requestId: _meta['ynuo/requestId'] } };
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(() => modernServer(), { legacy: 'reject' });
