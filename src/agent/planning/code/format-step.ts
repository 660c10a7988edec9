// Shows steps to the planner in the form in which it writes them.
import {
  type Expression,
  formatExpression,
  isName,
  literal,
  named,
  pathOf,
  replaceIn,
  resultOf,
  stepOf,
} from '../../../core/expressions/expression.js';
import type { Json } from '../../../core/json.js';
import { isGroup, memberIds, runsPerItem } from '../../../core/plans/groups.js';
import type { AgentStep, GroupStep, InstructionStep, Step, ToolStep, WaitStep } from '../../../core/plans/plan.js';
import { replaceReferences } from '../../../core/plans/references.js';
import { optionNames } from './step-calls.js';
import { entriesOf, fromJson, itemsOf, piecesOf } from './values.js';

const variableOf = (id: string): Expression => (isName(id) ? named(id) : resultOf(id));
const roundVariable = (group: string, name: string): string => `${group}_${name}`.replace(/[^\p{L}\p{M}\p{N}_]/gu, '_');

/** `find` gives the plan's other steps, which a group and its steps refer to. */
export function formatStep(step: Step, find: (id: string) => Step | undefined = () => undefined): string {
  return new Formatter(step, find).line();
}

/** The variable whose value a step keeps for the plan's next part. Its own ID may have had to differ. */
export function variableIn(step: Step): string | undefined {
  return 'value' in step && !runsPerItem(step) && isName(step.name ?? '') ? step.name : undefined;
}

export function formatValue(value: Json): string {
  return new Formatter({ id: '', value }, () => undefined).value(value);
}

export function formatVariable(stepId: string): string {
  return formatExpression(variableOf(stepId));
}

class Formatter {
  constructor(
    private readonly step: Step,
    private readonly find: (id: string) => Step | undefined,
  ) {}

  line(): string {
    const { step } = this;
    const when = step.when === undefined ? undefined : this.condition(step.when);
    if (isGroup(step)) return this.group(step, when);
    const written = 'value' in step ? this.value(step.value as Json) : this.call(step);
    const assigned = isName(step.id) ? `${step.id} = ` : '';
    if (step.forEach === undefined) return `${when ? `if (${when}) ` : ''}${assigned}${written}`;
    return `${assigned}${this.list()}.map((item, index) => ${when ? `${when} ? ${written} : null` : written})`;
  }

  value(value: Json): string {
    return this.format(replaceIn(fromJson(value), (part) => this.asCode(part)));
  }

  private list(): string {
    const { forEach, ...rest } = this.step;
    const written = new Formatter(rest, this.find).value(forEach as Json);
    return /^[\w$.[\]]+$|^\[.*\]$/.test(written) ? written : `(${written})`;
  }

  private condition(when: string | boolean): string {
    return replaceReferences(String(when), ({ text }) => this.value(text));
  }

  private group(step: GroupStep, when: string | undefined): string {
    const assignments = (values: GroupStep['initial'] = {}): [string[], string[]] => [
      Object.keys(values).map((name) => roundVariable(step.id, name)),
      Object.values(values).map((value) => this.value(value as Json)),
    ];
    const [names, initial] = assignments(step.initial);
    const [changed, next] = assignments(step.next);
    const body = [
      ...(when ? [`if (!(${when})) continue`] : []),
      ...memberIds(step)
        .flatMap((id) => this.find(id) ?? [])
        .map((member) => formatStep(member, this.find)),
      ...(changed.length > 0 ? [`;[${changed.join(', ')}] = [${next.join(', ')}]`] : []),
      ...(step.until === undefined ? [] : [`if (${this.condition(step.until)}) break`]),
    ];
    const head = `for (const [${roundVariable(step.id, 'index')}, ${roundVariable(step.id, 'item')}] of ${this.list()}.entries()) {`;
    return [...names.map((name, at) => `${name} = ${initial[at]}`), head, ...body, '}'].join('\n');
  }

  private call(step: ToolStep | AgentStep | WaitStep | InstructionStep): string {
    const fields = step as unknown as Record<string, Json | undefined>;
    const [callee, args] = callOf(step);
    const stated = optionNames.filter(
      (key) => fields[key] !== undefined && !(callee === '$think' && /tools|output/.test(key)),
    );
    const options = stated.map((key) => `${key}: ${this.value(fields[key] ?? null)}`);
    if (step.requires?.length)
      options.push(
        `after: [${step.requires
          .filter((id) => !this.isUnnamed(id))
          .slice(-10)
          .map(formatVariable)
          .join(', ')}]`,
      );
    return `${callee}(${[...args.map((arg) => this.value(arg)), ...(options.length > 0 ? [`{${options.join(', ')}}`] : [])].join(', ')})`;
  }

  private isUnnamed(id: string): boolean {
    const other = this.find(id);
    return other !== undefined && isGroup(other);
  }

  /** Results become variables, and what only the compiler writes is left out. */
  private asCode(part: Expression): Expression | undefined {
    const inner = (value: Expression): Expression => replaceIn(value, (each) => this.asCode(each));
    const { step } = this;
    const owner = isGroup(step) ? step.id : step.forEach === undefined ? step.group : undefined;
    if (part.kind === 'name')
      return owner !== undefined && /^(item|index)$/.test(part.name)
        ? named(roundVariable(owner, part.name))
        : undefined;
    if (part.kind === 'call' && /^\$(pack|unpack|show)$/.test(part.name)) return inner(part.parts[0] as Expression);
    const [root, id = '', name, ...rest] = pathOf(part) ?? [];
    if (root === 'steps' && name !== undefined && rest.length === 0 && this.isUnnamed(id))
      return named(roundVariable(id, name));
    return stepOf(part) === undefined ? undefined : variableOf(id);
  }

  private format(value: Expression): string {
    const items = itemsOf(value)?.map((item) => this.format(item));
    if (items) return `[${items.join(', ')}]`;
    const entries = entriesOf(value)?.map(
      ([key, part]) => `${isName(key) ? key : formatExpression(literal(key))}: ${this.format(part)}`,
    );
    if (entries) return `{${entries.join(', ')}}`;
    const pieces = value.kind === 'literal' ? undefined : piecesOf(value);
    if (!pieces) return formatExpression(value);
    const words = (piece: unknown): string =>
      String(piece)
        .replace(/[`\\]|\$(?=\{)/g, '\\$&')
        .replaceAll('\n', '\\n');
    return `\`${pieces.map((piece) => (piece.kind === 'literal' ? words(piece.value) : `\${${this.format(piece)}}`)).join('')}\``;
  }
}

function callOf(step: ToolStep | AgentStep | WaitStep | InstructionStep): [callee: string, args: Json[]] {
  if ('tool' in step)
    return [
      isName(step.tool) ? step.tool : `tools[${formatExpression(literal(step.tool))}]`,
      [(step.args ?? {}) as Json],
    ];
  if ('agent' in step) return ['$agent', [step.agent, step.instruction]];
  if ('wait' in step) {
    const { wait } = step;
    return typeof wait === 'object' && 'question' in wait && !wait.timeout
      ? ['$ask', [wait.question]]
      : ['$wait', [wait as Json]];
  }
  return step.tools?.length === 0
    ? ['$think', [step.instruction, step.output ?? 'string']]
    : ['$do', [step.instruction]];
}
