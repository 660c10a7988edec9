import type { Mode } from '../../../core/plan.js';
import { planFormat } from './plan-format.js';
import { examples } from './planner-examples.js';

interface PlannerSetting {
  hasAgents: boolean;
  mayAsk: boolean;
  named?: Mode;
  language: string;
}

export function plannerPrompt({ hasAgents, mayAsk, named, language }: PlannerSetting): string {
  const asking = mayAsk
    ? "If a fact is missing that no tool, input or sensible default gives, the code is one line: $ask('…')."
    : 'Ask nothing more, and work with what is known.';
  const answering = named
    ? `Always write code${named === 'team' ? ', with work orders for agents' : ''}, and leave "answer" empty.`
    : 'If the request needs no tool, leave "code" empty and write the whole answer in "answer". Otherwise leave "answer" empty.';
  const shown = examples.filter(({ reply }) => !named || reply.code.length > 0);
  return `You plan how to meet a request, in the fewest lines. Reply with one JSON object: {"code": [lines], "answer": text}. ${language}
${answering} ${asking}
${planFormat(hasAgents)}

The examples' tools are made up. Use only the listed ones.
${shown.map(({ request, reply }) => `${request}\n${JSON.stringify(reply)}`).join('\n')}`;
}
