// npx ynuo run --config examples/gather/ynuo.config.ts --template gather_information \
//   --input 'sources=["node_modules/zod", "node_modules/yaml", "node_modules/commander"]'
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { cleanRecords, gatherInformation, makeTable } from 'ynuo/tools';
import { z } from 'zod';

const readPackage = defineTool({
  name: 'read_package',
  description: 'Reads the name, version and licence of the npm package in a folder.',
  input: z.object({ folder: z.string() }),
  output: z.object({ name: z.string(), version: z.string(), license: z.string(), dependencies: z.number() }),
  effect: 'read',
  async run({ folder }, { signal }) {
    const text = await readFile(join(folder, 'package.json'), { encoding: 'utf8', signal }).catch((error) => {
      throw new ToolError(error.message, { retryable: error.code !== 'ENOENT' });
    });
    const { name, version, license, dependencies = {} } = JSON.parse(text);
    return { name, version, license, dependencies: Object.keys(dependencies).length };
  },
});

export default defineAgent({
  name: 'gather',
  tools: [readPackage, cleanRecords, makeTable],
  templates: [gatherInformation({ collect: readPackage, args: { folder: '{{item}}' } })],
});
