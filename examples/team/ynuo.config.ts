// A controller with two researchers and a writer, each served by a worker process of its own. See main.mjs.
import { defineAgent } from 'ynuo';
import { webCollect } from 'ynuo/tools';
import { z } from 'zod';

const allowPrivate = process.env.YNUO_ALLOW_PRIVATE?.split(',') ?? [];

/** Both have one task type, so either can take over the other's order. */
const researcher = (name: string) =>
  defineAgent({
    name,
    description: 'Reads one web page and notes its facts.',
    instructions: 'Read the page in inputs.url. List its facts briefly, and end with its address.',
    taskType: 'research',
    taskQueue: name,
    input: z.object({ url: z.string() }),
    tools: [webCollect({ allowPrivate })],
  });

const writer = defineAgent({
  name: 'writer',
  description: 'Writes a short report from notes.',
  instructions: 'Write plainly. Use only the facts in the notes, and name their sources.',
  taskQueue: 'writer',
});

const team = [researcher('researcher'), researcher('standby'), writer];

const controller = defineAgent({
  name: 'controller',
  team,
  observer: true,
  templates: {
    report: {
      steps: [
        {
          id: 'notes',
          agent: 'researcher',
          mode: 'react',
          forEach: '{{inputs.sources}}',
          instruction: 'Note the facts on {{item}}.',
          inputs: { url: '{{item}}' },
        },
        {
          id: 'report',
          agent: 'writer',
          mode: 'direct',
          instruction: 'Write a report that compares these products.',
          requires: ['notes'],
        },
      ],
    },
  },
});

// An executor's worker loads that agent alone, as it would on a machine that holds only that agent's secrets.
export default team.find(({ name }) => name === process.env.EXECUTOR) ?? controller;
