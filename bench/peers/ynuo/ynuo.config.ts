import { defineAgent, defineTool } from 'ynuo';
import { z } from 'zod';
import { linkTool, toolDescription, toolName } from '../support/links.mjs';

const input = z.object({ link: z.string() });
const tool = defineTool({ name: toolName, description: toolDescription, input, run: linkTool({}) });

export default defineAgent({ name: 'bench', tools: [tool] });
