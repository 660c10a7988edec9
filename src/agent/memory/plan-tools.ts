import type { Plan, Step } from '../../core/plan.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import { fallbackName } from '../../define/tools/define-tool.js';
import type { Tool } from '../../define/tools/tool.js';
import { digest } from '../../platform/digest.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';

function namesIn(step: Step): string[] {
  if ('tool' in step) return [step.tool];
  return 'instruction' in step ? (step.tools ?? []) : [];
}

export function toolsNamedBy(plan: Plan, agent: LoadedAgent): Tool[] {
  return [...new Set(plan.steps.flatMap(namesIn))].sort().flatMap((name) => agent.tools.get(name) ?? []);
}

export function schemasOf({ input, output }: Tool): object[] {
  return [toJsonSchema(input, 'input'), ...(output ? [toJsonSchema(output, 'output')] : [])];
}

/** Changes when a tool of the plan goes, or changes its schemas or its effect. */
export function fingerprintTools(plan: Plan, agent: LoadedAgent): string {
  return digest(toolsNamedBy(plan, agent).map((tool) => [tool.name, tool.effect ?? 'write', schemasOf(tool)]));
}

/** Whether the plan could write: by a tool, its fallback, a tool that a model is free to choose, or a sub-agent. */
export function couldWrite(plan: Plan, agent: LoadedAgent): boolean {
  if (plan.steps.some((step) => 'agent' in step)) return true;
  const choosesFreely = plan.steps.some((step) => 'instruction' in step && step.tools === undefined);
  const reachable = new Set([...toolsNamedBy(plan, agent), ...(choosesFreely ? agent.offered : [])]);
  for (const tool of reachable) {
    if (tool.effect !== 'read') return true;
    const fallback = fallbackName(tool);
    const next = fallback && agent.tools.get(fallback);
    if (next) reachable.add(next);
  }
  return false;
}
