import type { AnyNode } from 'acorn';
import { call, type Expression, literal, resultOf } from '../../../core/expressions/expression.js';
import { formatPath } from '../../../core/field-paths.js';
import { asText, type Json } from '../../../core/json.js';
import type { Goal, Plan } from '../../../core/plans/plan.js';
import { referencesIn, replaceReferences, soleReference } from '../../../core/plans/references.js';
import { aliasFaults } from './aliases.js';
import { type CodeSetting, Compiler } from './compiler.js';
import { stepsOf } from './drafts.js';
import { CodeFault, changesIn, parseProgram } from './syntax.js';
import { choice, piecesOf, text, toJson } from './values.js';
import { declare } from './variables.js';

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
  const program = parseProgram(lines);
  const compiler = new Compiler(program, setting);
  const whole = { type: 'Program', body: program.statements, start: 0, end: program.source.length } as AnyNode;
  const { assigned, mutated } = changesIn(whole);
  // A name needs no declaration, and is then as one declared with `var`.
  for (const name of [...assigned, ...mutated]) declare(compiler, name);
  let output: Json | undefined;
  try {
    compiler.block(program.statements);
    for (const [node, fault] of compiler.problems.size > 0 ? [] : aliasFaults(whole)) compiler.report(node, fault);
    output = outputOf(compiler);
  } catch (error) {
    if (!(error instanceof CodeFault)) throw error;
    compiler.report(whole, error.message);
  }
  const { flow, goals, verify } = compiler;
  const [first] = flow.exits;
  const isWritten =
    output !== undefined &&
    !flow.isReachable &&
    flow.exits.every(({ kind, value }) => kind === 'answer' && isWorded(value));
  return {
    plan: {
      version: 1,
      goals,
      steps: stepsOf(compiler.drafts, setting.finished ?? []),
      ...(output !== undefined && { output }),
    },
    problems: [...program.problems, ...compiler.problems],
    reason: program.comments.join(' '),
    partial: flow.exits.some(({ kind }) => kind === 'more'),
    isWritten,
    giveUp: first?.kind === 'giveUp' && !first.when ? asText(toJson(first.value)) : undefined,
    verify,
  };
}

function isWorded(value: Expression): boolean {
  return value.kind === 'choice' ? value.parts.slice(1).every(isWorded) : piecesOf(value) !== undefined;
}

function outputOf(compiler: Compiler): Json | undefined {
  const { exits, isReachable } = compiler.flow;
  if (exits.some(({ kind }) => kind === 'more')) return undefined;
  const output = exits.reduceRight<Expression>((later, { when, value }, at) => {
    const stated = value.kind === 'literal' ? literal(value.value ?? null) : value;
    return choice(isReachable || at < exits.length - 1 ? when : undefined, stated, later);
  }, literal(null));
  if (output.kind === 'literal' && output.value === null) return undefined;
  const json = withPlainPaths(toJson(compiler.withinLimits(output.kind === 'choice' ? shown(output) : output), true));
  const hasSteps = compiler.drafts.length > 0 || compiler.setting.taken !== undefined;
  if (
    hasSteps ||
    referencesIn(json).every(({ expression }) => typeof expression === 'object' && expression.kind === 'literal')
  )
    return json;
  // A plan needs a step, even where its answer is only a sum.
  const id = compiler.newId('answer');
  compiler.push({ id, company: 'reads', fixed: {}, fields: { value: shown(output) } });
  return toJson(piecesOf(output) ? text([resultOf(id)]) : resultOf(id), true);
}

/** In an answer, a list or object within a text is written as JSON. */
function shown(value: Expression): Expression {
  if (value.kind === 'choice') return choice(value.parts[0], shown(value.parts[1]), shown(value.parts[2]));
  const pieces = piecesOf(value);
  return pieces ? text(pieces.map((piece) => (piece.kind === 'literal' ? piece : call('$show', piece)))) : value;
}

/** No write follows the answer, and a plain reference says which fields there are where one is missing. */
function withPlainPaths(output: Json): Json {
  if (typeof output !== 'string') return output;
  const isText = soleReference(output)?.text.includes('$show(');
  return isText
    ? output
    : replaceReferences(output, ({ text, root, path }) =>
        root === 'expr' ? text : `{{${formatPath([root, ...path])}}}`,
      );
}
