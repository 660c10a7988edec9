// An MCP server whose tools and quirks a test chooses. Run as a program, it serves stdio with the settings in argv[2].
import { appendFileSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema, McpError } from '@modelcontextprotocol/sdk/types.js';

export function fixtureServer({ names = ['inspect'], definitionsFile, pageSize = 10, endless, log }) {
  const tools = definitionsFile
    ? readFileSync(definitionsFile, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).tool)
    : names.map((name) => ({ name, inputSchema: { type: 'object' } }));
  const note = (line) => log && appendFileSync(log, `${line}\n`);
  const server = new Server({ name: 'fixture', version: '1' }, { capabilities: { tools: {} } });

  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    if (endless) return { tools, nextCursor: endless === 'circle' ? 'again' : crypto.randomUUID() };
    const end = Number(params?.cursor ?? 0) + pageSize;
    return { tools: tools.slice(end - pageSize, end), nextCursor: end < tools.length ? String(end) : undefined };
  });

  server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: args, _meta } }, { signal }) => {
    note(`called ${name}`);
    if (args.reply) return args.reply;
    if (args.crash) process.exit(1);
    if (args.code) throw new McpError(args.code, 'as asked');
    if (args.fail) return { isError: true, content: [{ type: 'text', text: args.fail }] };
    if (args.hang) await new Promise((resolve) => signal.addEventListener('abort', () => resolve(note('cancelled'))));
    return { content: [], structuredContent: { name, args, meta: _meta, pid: process.pid } };
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await fixtureServer(JSON.parse(process.argv[2])).connect(new StdioServerTransport());
}
