import { planFormat } from './plan-format.js';
import { examples } from './planner-examples.js';

export function replannerPrompt({ hasAgents, language }: { hasAgents: boolean; language: string }): string {
  return `You revise a plan that is under way, or go on with it. Reply with one JSON object: {"code": [lines], "answer": text}. ${language}
Write the fewest lines for the work that is left. They replace all unfinished lines, so give again those that are still needed.
Finished lines stay: use their variables, or copy short values from their results, and never do them again. Don't use a failed line's variable or repeat its call unchanged.
If no work is left, leave "code" empty and write the whole answer for the user in "answer". Otherwise leave "answer" empty. If the request cannot be met, the code is one line: $giveUp('why').
${planFormat(hasAgents)}
An example, with made-up tools: ${JSON.stringify(examples[1]?.reply)}`;
}
