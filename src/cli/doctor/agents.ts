// Checks of each tool source, and of each agent with the tools that its sources gave.
import type { Agent } from '../../define/agents/agent.js';
import { planContextFor } from '../../define/agents/available-tools.js';
import { isToolSource } from '../../define/agents/define-agent.js';
import { type LoadedAgent, loadAgent } from '../../define/agents/load-agent.js';
import { loadTemplates } from '../../define/agents/templates.js';
import { checkPlan, describeProblems } from '../../define/plans/check-plan.js';
import { SourceLoader } from '../../define/tools/source-loader.js';
import type { Tool, ToolSource } from '../../define/tools/tool.js';
import { pluralise } from '../../report/format.js';
import { type Finding, failed, type Outcome, ok, runCheck, skipped, warning } from './finding.js';

export function checkAgentsAndSources(agents: Agent[]): Promise<Finding | Finding[]>[] {
  const loaded = new Map<ToolSource, SourceLoader>();
  const sources = [...new Set(agents.flatMap(({ tools = [] }) => tools.filter(isToolSource)))];
  const ofSources = sources.map((source) =>
    runCheck(`${'startTimeout' in source ? 'MCP server' : 'Tool source'} ${source.name}`, async () => {
      const loader = new SourceLoader(source);
      try {
        await loader.start(true);
        // A try that has failed names its own remedy, and one that is still under way has none.
        const remedy = loader.timeToFail > 0 ? '' : ' Check that it runs, and that it speaks MCP.';
        if (loader.outage) return failed(loader.outage + remedy);
        loaded.set(source, loader);
        return ok(`It gives ${pluralise(loader.tools.length, 'tool')}.`);
      } finally {
        await loader.close();
      }
    }),
  );
  const ofAgents = agents.map(async (definition) => {
    await Promise.all(ofSources);
    let agent: LoadedAgent | undefined;
    const finding = await runCheck(`Agent ${definition.name}`, async () => {
      if (definition.tools?.some((entry) => isToolSource(entry) && !loaded.has(entry))) {
        await loadTemplates(definition);
        return skipped('Its tools and templates cannot be checked until all of its sources give their tools.');
      }
      agent = await loadAgent(definition, loaded);
      return checkAgent(agent);
    });
    return [finding, ...(agent ? checkRecovery(agent) : [])];
  });
  return [...ofSources, ...ofAgents];
}

/** Names the writes and undos that Ynuo can neither send again nor look up, where a crash has cut them short. */
function checkRecovery({ definition, tools }: LoadedAgent): Finding[] {
  const sentOnce = [...tools.values()].filter(
    ({ effect, delivery }) => effect !== 'read' && delivery !== 'at-least-once',
  );
  const report = (what: string, found: Tool[], remedy: string): Finding[] => {
    const names = found.map(({ name }) => name).join(', ');
    const message = `After a crash during one of these, a person must find out whether it happened: ${names}. ${remedy}`;
    return found.length > 0 ? [{ check: `${what} of ${definition.name}`, ...warning(message) }] : [];
  };
  return [
    ...report(
      'Writes',
      sentOnce.filter(({ reconcile }) => !reconcile),
      "Give the tool a reconcile function, or delivery: 'at-least-once' if its service deduplicates by requestId, or effect: 'read' if it changes nothing.",
    ),
    // `reconcile` looks up the write, and never its undo.
    ...report(
      'Undos',
      sentOnce.filter(({ compensate }) => compensate),
      "Give the tool delivery: 'at-least-once' if both run and compensate are safe to repeat.",
    ),
  ];
}

async function checkAgent(agent: LoadedAgent): Promise<Outcome> {
  const problems = await templateProblems(agent);
  if (problems.length > 0) return failed(problems.join('\n'));
  return ok(`It has ${pluralise(agent.offered.length, 'tool')} and ${pluralise(agent.templates.size, 'template')}.`);
}

/** What is wrong whatever a task's inputs, principal and model are. */
async function templateProblems(agent: LoadedAgent): Promise<string[]> {
  const principal = { id: 'doctor', permissions: [...agent.tools.values()].flatMap((tool) => tool.permissions ?? []) };
  const context = planContextFor(agent, { author: 'caller', principal, hasModel: true });
  const problems: string[] = [];
  for (const { name, description: _description, inputs: _inputs, ...plan } of agent.templates.values()) {
    const outcome = await checkPlan(plan, context);
    if (!outcome.ok) problems.push(`The template "${name}" cannot run.\n${describeProblems(outcome.problems)}`);
  }
  return problems;
}
