import { planFormat } from './plan-format.js';
import { simpleExample } from './planner-examples.js';

export function replannerPrompt({ hasAgents, language }: { hasAgents: boolean; language: string }): string {
  return `You revise a plan that is under way. Reply with one JSON object. ${language}
reason: what has to change, and why. giveUp: true only if no steps can reach the goal. goals: new goals only.
steps: the fewest steps for the work that is left. They replace all unfinished steps, so give again those that are still needed.
Finished steps stay: refer to the results of completed ones, and never do them again. Don't depend on a failed step or repeat its call unchanged.
${planFormat(hasAgents)}
Example of a step, with a made-up tool: ${JSON.stringify(simpleExample.reply.steps[1])}`;
}
