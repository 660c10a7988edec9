// Runs a program as Ynuo does, with no server or store: the real compiler, plan check, state machine and evaluator. The
// activities that are under way end in a seeded order, so a step that could pass another sooner or later does.
import { compilePlan } from '../../dist/agent/planning/code/compile-plan.js';
import { openStep } from '../../dist/agent/steps/open-step.js';
import { joinItems, joinRounds, nextRound } from '../../dist/agent/steps/rounds.js';
import { YnuoError } from '../../dist/core/errors.js';
import { defaultLimits } from '../../dist/core/limits.js';
import { initialState } from '../../dist/core/machine/state.js';
import { step } from '../../dist/core/rules/step.js';
import { checkPlan } from '../../dist/define/plans/check-plan.js';
import { resolveReferences } from '../../dist/platform/expressions/resolve.js';
import { TaskContext } from '../../dist/runtime/task-context.js';
import { defineTools, drawing, effects, inputs } from './world.mjs';

const tools = new Map(defineTools(() => undefined).map((tool) => [tool.name, tool]));
const context = { tools, agents: [], inputs, author: 'model', goals: [{ id: 'goal', text: 'Run it' }] };
const policies = Object.entries(effects).map(([name, effect]) => [name, { write: effect === 'write' }]);
const asJson = (value) => JSON.parse(JSON.stringify(value));

function taskOf() {
  const archives = [];
  const artifacts = {
    save: async (_root, value) => ({ inline: asJson(value ?? null) }),
    saveList: async (_root, values) => ({ inline: values.map(({ inline }) => inline) }),
    load: async ({ inline }) => asJson(inline),
    put: async (_root, value) => String(archives.push(asJson(value)) - 1),
    get: async (ref) => archives[ref],
  };
  const redactor = { entries: async () => new Map() };
  return Object.assign(Object.create(TaskContext.prototype), {
    store: { artifacts },
    redactor,
    record: { inputs, startedAt: 0 },
  });
}

export async function runOnYnuo(source, world, seed) {
  const compiled = compilePlan(source.split('\n'), context);
  if (compiled.problems.length > 0) return { writes: [], refused: compiled.problems[0] };
  const checked = await checkPlan(compiled.plan, context);
  if (!checked.ok) return { writes: [], refused: checked.problems[0].message };

  const { plan } = checked;
  const task = taskOf();
  const profile = { agent: 'a', goal: '', limits: defaultLimits, tools: policies, hasModel: false };
  const activities = {
    beginTask: () => ({ task: 'k', root: 'k', profile, planned: { plan, origin: 'caller' } }),
    archiveValues: (_, { values }) => task.store.artifacts.put('', values),
    async callTool(_, input) {
      const args = resolveReferences(input.step.args, await task.stepBindings(input));
      return { kind: 'ok', value: { inline: world.call(input.tool, args) } };
    },
    ...{ openStep, joinItems, nextRound, joinRounds },
  };
  const { next } = drawing(`order ${seed}`);
  const state = initialState({}, 0);
  const running = [];
  const take = (input) => running.push(...step(state, { ...input, at: 0 }).filter(({ type }) => type === 'activity'));
  take({ type: 'start', run: { workflowId: 't', runId: 'r', firstRunId: 'r', taskQueue: 'q' } });
  while (!state.ending && state.phase !== 'finalizing') {
    const [activity] = running.splice(Math.floor(next() * running.length), 1);
    if (!activity) return { writes: world.writes, plan, error: 'The task is stuck.', isStuck: true };
    const { id, name, input } = activity;
    try {
      take({ type: 'result', id, result: await activities[name]?.(task, input) });
    } catch (error) {
      if (!(error instanceof YnuoError)) throw error;
      take({ type: 'failure', id, reason: { code: error.code, message: error.message } });
    }
  }
  return { writes: world.writes, plan, error: state.ending?.reason.message };
}
