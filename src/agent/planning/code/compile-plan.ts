import { type Expression, literal } from '../../../core/expressions/expression.js';
import { asText } from '../../../core/json.js';
import type { Goal, Plan } from '../../../core/plan.js';
import { Compiler, type Ending } from './compiler.js';
import type { CodeSetting } from './plan-builder.js';
import { parseProgram } from './syntax.js';
import { piecesOf, toJson } from './values.js';

export interface CompiledPlan {
  /** Not yet checked. */
  plan: Plan & { goals: Goal[] };
  /** The faults of the code itself. The lines that have one are left out of the plan. */
  problems: string[];
  /** The code's comments. */
  reason: string;
  /** The planner wants to see the results, and go on from there. */
  partial: boolean;
  /** The output is text that the planner wrote for the user. */
  isWritten: boolean;
  giveUp?: string;
  verify: boolean;
}

/** Compiles the planner's code to a plan in the public format. A longer code only adds to the steps of its start. */
export function compilePlan(lines: string[], setting: CodeSetting): CompiledPlan {
  const { source, statements, comments, problems } = parseProgram(lines);
  const compiler = new Compiler(source, setting);
  compiler.statements(statements);
  const { endings, plan, verify } = compiler;
  const [first] = endings;
  const partial = endings.some(({ kind }) => kind === 'more');
  const output = partial ? undefined : outputOf(endings);
  const isWritten =
    output !== undefined &&
    compiler.plan.exits.some(({ when }) => !when) &&
    endings.every((ending) => ending.kind === 'return' && piecesOf(ending.value));
  return {
    plan: { version: 1, goals: plan.goals, steps: plan.steps, ...(output && { output: toJson(output) }) },
    problems: [...problems, ...compiler.problems],
    reason: comments.join(' '),
    partial,
    isWritten,
    giveUp: first?.kind === 'giveUp' && !first.when ? asText(toJson(first.value)) : undefined,
    verify,
  };
}

function outputOf(endings: Ending[]): Expression | undefined {
  const output = endings.reduceRight<Expression>((otherwise, ending) => {
    const value = ending.kind === 'more' ? otherwise : ending.value;
    return ending.when ? { kind: 'choice', parts: [ending.when, value, otherwise] } : value;
  }, literal(null));
  return output.kind === 'literal' && output.value === null ? undefined : output;
}
