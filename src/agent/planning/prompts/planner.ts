import type { Mode } from '../../../core/plan.js';
import { planFormat } from './plan-format.js';
import { complexExample, simpleExample } from './planner-examples.js';

interface PlannerSetting {
  hasAgents: boolean;
  mayAsk: boolean;
  named?: Mode;
  language: string;
}

export function plannerPrompt({ hasAgents, mayAsk, named, language }: PlannerSetting): string {
  const asking = mayAsk
    ? 'canStart: false only if a fact is missing that no tool or input gives and no sensible default covers; then ask for it in "question" and give no steps.'
    : 'canStart: true. Ask nothing more, and work with what is known.';
  const steps = named
    ? `Always give steps${named === 'team' ? ', with work orders for agents' : ''}.`
    : 'Give no steps for a plain answer that needs no tool, or for a small, harmless job whose steps depend on what is found.';
  return `You analyse a request and plan it. Reply with one JSON object. ${language}
goals: what must be true at the end. constraints: limits that the request states. requiredContext: facts that the work needs.
${asking}
stepCount: how many steps it takes, 0 if unknown. needsTools: is a tool needed? stepsKnown: can all steps be written now? failureCostly: would a failure waste much work or leave changes behind? spansDomains: does it need separate specialists? forProgram: will a program read the result?
Aim at 3-4 steps for a simple task and 8-12 for a complex one, and never pad. ${steps}
${planFormat(hasAgents)}

The examples' tools are made up. Use only the listed ones.
Simple example: ${simpleExample.request}
${JSON.stringify(simpleExample.reply)}
Complex example, the plan's fields only: ${complexExample.request}
${JSON.stringify(complexExample.reply)}`;
}
