// The one grammar of expressions and conditions. It is written by hand because the workflow reads a plan's references
// too, and a JavaScript parser is too large for it.
import { YnuoError } from '../errors.js';
import { exactNumber, losesDigits } from '../numerals.js';
import { quote, suggest } from '../suggest.js';
import {
  arrow,
  binary,
  call,
  comparisons,
  type Expression,
  entry,
  isName,
  list,
  literal,
  method,
  named,
  namePattern,
  type Primitive,
  rootNames,
  spread,
  unary,
} from './expression.js';

export const quotedPattern = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"|'[^'\\]*(?:\\[^][^'\\]*)*'`;
const number = String.raw`(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?`;
const signs = String.raw`=>|[=!]==?|[<>]=?|&&|\|\||\?\?|\?\.(?!\d)|\.\.\.|\S`;
/** A date without quotes is one token, and so an error, where it would otherwise be a subtraction. */
const expressionToken = new RegExp(String.raw`${quotedPattern}|${namePattern}|\d+-\d+-\d+|${number}|${signs}`, 'gu');
/** A condition is often half prose, so a sum needs spaces there, and a word may hold dashes. */
const conditionToken = new RegExp(
  String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"|'[^']*'|\p{L}[\p{L}\p{M}\p{N}_-]*|\d+[-+*/%][\d+*/%-]*|${number}|\[\]|${signs}`,
  'gu',
);

const synonyms = new Map(Object.entries({ and: '&&', or: '||', not: '!' }));
const constants = new Map<string, Primitive>(
  Object.entries({ true: true, false: false, null: null, undefined, Infinity }),
);
const namespaces = ['Math', 'Number', 'Object', 'Array', 'JSON', 'Date'];
/** From the loosest to the tightest. */
const operators = [['??'], ['||'], ['&&'], [...comparisons, 'in'], ['+', '-'], ['*', '/', '%']];
const maxDepth = 200;

/** Throws `bad_reference`, with the cause alone as its message. */
export function parseExpression(text: string): Expression {
  return new Parser(text.match(expressionToken) ?? [], false).whole();
}

/** `endOfReference` says where a reference that starts at a place ends. Undefined where the text is words. */
export function parseCondition(
  text: string,
  endOfReference: (at: number) => number | undefined,
): Expression | undefined {
  const tokens: string[] = [];
  const next = new RegExp(conditionToken);
  for (let found = next.exec(text); found; found = next.exec(text)) {
    const end = found[0] === '{' ? endOfReference(found.index) : next.lastIndex;
    if (end === undefined) return undefined;
    tokens.push(text.slice(found.index, end));
    next.lastIndex = end;
  }
  try {
    const condition = new Parser(tokens, true).whole();
    return isTest(condition) ? condition : undefined;
  } catch (error) {
    if (error instanceof YnuoError) return undefined;
    throw error;
  }
}

function isTest(part: Expression): boolean {
  if (part.kind === 'embedded') return part.text.startsWith('{');
  if (part.kind === 'literal') return typeof part.value === 'boolean';
  if (part.kind !== 'unary' && part.kind !== 'binary') return false;
  // Whether `!a == b` negates the comparison is not plain to a reader.
  if (comparisons.includes(part.operator))
    return !part.parts.some((side) => side.kind === 'unary' && side.operator === '!');
  return ['!', '&&', '||'].includes(part.operator) && part.parts.every(isTest);
}

function refuse(cause: string): never {
  throw new YnuoError('bad_reference', cause);
}

class Parser {
  private at = 0;
  /** An upper bound on the depth of the tree here, which keeps every walk of it within the stack. */
  private depth = 0;
  private readonly parameters: string[] = [];

  constructor(
    private readonly tokens: string[],
    private readonly isCondition: boolean,
  ) {}

  whole(): Expression {
    const expression = this.expression();
    this.expect('');
    return expression;
  }

  private expression(): Expression {
    const { depth } = this;
    this.deepen();
    let result = this.operation(0);
    if (this.take('?')) {
      const yes = this.expression();
      this.expect(':');
      result = { kind: 'choice', parts: [result, yes, this.expression()] };
    }
    this.depth = depth;
    return result;
  }

  private operation(level: number): Expression {
    const own = operators[level];
    if (!own) return this.operand();
    const operands = [this.operation(level + 1)];
    const between: string[] = [];
    const { depth } = this;
    const isLogic = level < 3;
    for (let operator = this.takeAny(own); operator; operator = this.takeAny(own)) {
      if (!isLogic) this.deepen();
      between.push(operator);
      operands.push(this.operation(level + 1));
    }
    this.depth = depth;
    if (isLogic) return balanced(operands, own[0] as string);
    return operands.reduce((left, right, at) => binary(left, between[at - 1] as string, right));
  }

  private operand(): Expression {
    const { depth } = this;
    const isWord = this.isCondition && this.followsComparison() && /^\p{L}/u.test(this.peek());
    const prefix = isWord ? undefined : this.takeAny(['!', '-', '+', 'typeof']);
    if (prefix) this.deepen();
    const result = prefix ? signed(prefix, this.operand()) : this.isCondition ? this.conditionOperand() : this.chain();
    this.depth = depth;
    return result;
  }

  private followsComparison(): boolean {
    return comparisons.includes(this.tokens[this.at - 1] ?? '');
  }

  private conditionOperand(): Expression {
    const mayBeWord = this.followsComparison();
    const token = this.next();
    if (token === '(') return this.parenthesised();
    if (token === '[]') return list([]);
    if (token.startsWith('{')) return { kind: 'embedded', text: token, parts: [] };
    if (/^["']./su.test(token)) {
      const text = token.startsWith('"') ? token.slice(1, -1).replace(/\\(["\\])/g, '$1') : token.slice(1, -1);
      return text.includes('{{') ? { kind: 'embedded', text, parts: [] } : literal(text);
    }
    if (losesDigits(token)) return call('Number', literal(token));
    if (/^\.?\d/.test(token) && !Number.isNaN(Number(token))) return literal(Number(token));
    const word = mayBeWord ? token.toLowerCase() : token;
    if (constants.has(word) && word !== 'Infinity' && (mayBeWord || word !== 'undefined'))
      return literal(constants.get(word) ?? null);
    return mayBeWord && /^\p{L}/u.test(token) ? literal(token) : this.unexpected(token);
  }

  private chain(): Expression {
    let result = this.primary();
    for (let optional = false; ; this.deepen()) {
      const link = this.takeAny(['.', '?.', '[']);
      if (!link) break;
      optional ||= link === '?.';
      let key: Expression;
      if (link === '[' || (link === '?.' && this.take('['))) {
        key = this.expression();
        this.expect(']');
      } else {
        const name = this.name();
        if (this.take('(')) {
          result = method(result, name, ...this.until(')', () => this.argument()));
          continue;
        }
        key = literal(name);
      }
      if (result.kind === 'name' && result.name === 'steps' && key.kind !== 'literal')
        refuse("a step's ID cannot be computed");
      result = { kind: 'member', parts: [result, key], ...(optional && { optional }) };
    }
    return result;
  }

  private primary(): Expression {
    const token = this.next();
    if (token === '(') return this.parenthesised();
    if (token === '[') return list(this.until(']', () => this.element()));
    if (token === '{') return { kind: 'object', parts: this.until('}', () => this.entry()) };
    if (/^["']./su.test(token)) return literal(textOf(token));
    if (/^\.?\d/.test(token)) return literal(exactNumber(token) ?? refuse(`${token} needs quotes to keep its digits`));
    if (!isName(token)) this.unexpected(token);
    if (this.parameters.includes(token)) return named(token);
    if (constants.has(token)) return literal(constants.get(token));
    const name =
      token === 'new'
        ? `new ${this.name()}`
        : namespaces.includes(token) && this.take('.')
          ? `${token}.${this.name()}`
          : token;
    if (this.take('(')) return call(name, ...this.until(')', () => this.argument()));
    if (!rootNames.includes(name))
      refuse(`${quote(name)} is not known.${suggest(name, [...this.parameters, ...rootNames])}`);
    const isMethod = this.peek() !== '[' && this.peek(2) === '(';
    if (name === 'steps' && (isMethod || !['.', '['].includes(this.peek())))
      refuse('"steps" must be followed by the ID of a step');
    return named(name);
  }

  private parenthesised(): Expression {
    const parts = [this.expression()];
    while (this.take(',')) parts.push(this.expression());
    this.expect(')');
    return balanced(parts, ',');
  }

  private argument(): Expression {
    const parameters = this.takeParameters();
    if (!parameters) return this.element();
    const wrong = parameters.find((name) => !isName(name) || rootNames.includes(name));
    if (wrong !== undefined) refuse(`${quote(wrong)} cannot name a parameter`);
    this.parameters.push(...parameters);
    const body = this.expression();
    this.parameters.length -= parameters.length;
    return arrow(parameters, body);
  }

  private takeParameters(): string[] | undefined {
    const ahead = this.tokens.slice(this.at, this.at + 8);
    const length = ahead.indexOf('=>');
    const head = ahead.slice(0, Math.max(0, length));
    if (length !== 1 && !/^\((?:[^(),]+(?:,[^(),]+)*)?\)$/.test(head.join(''))) return undefined;
    this.at += length + 1;
    return length === 1 ? head : head.slice(1, -1).filter((token) => token !== ',');
  }

  private element(): Expression {
    return this.take('...') ? spread(this.expression()) : this.expression();
  }

  private entry(): Expression {
    if (this.peek() === '...') return this.element();
    const token = this.next();
    const key = token === '[' ? this.expression() : literal(/^["']./su.test(token) ? textOf(token) : token);
    if (token === '[') this.expect(']');
    this.expect(':');
    return entry(key, this.expression());
  }

  private until(closing: string, read: () => Expression): Expression[] {
    const items: Expression[] = [];
    while (!this.take(closing)) {
      if (items.length > 0) this.expect(',');
      items.push(read());
    }
    return items;
  }

  private name(): string {
    const token = this.next();
    return isName(token) ? token : this.unexpected(token);
  }

  private peek(ahead = 0): string {
    return this.tokens[this.at + ahead] ?? '';
  }

  private next(): string {
    return this.tokens[this.at++] ?? '';
  }

  private takeAny(wanted: string[]): string | undefined {
    const token = synonyms.get(this.peek()) ?? this.peek();
    if (!wanted.includes(token)) return undefined;
    this.at += 1;
    return token;
  }

  private take(wanted: string): boolean {
    return this.takeAny([wanted]) !== undefined;
  }

  private expect(token: string): void {
    if (!this.take(token)) this.unexpected(this.next());
  }

  private deepen(): void {
    if (++this.depth > maxDepth) refuse('it is nested too deeply');
  }

  private unexpected(token: string): never {
    return refuse(token ? `${quote(token)} is out of place` : 'it ends too early');
  }
}

/** These operators group either way, so a long chain need not be a deep tree. */
function balanced(operands: Expression[], operator: string): Expression {
  if (operands.length <= 8) return operands.reduce((left, right) => binary(left, operator, right));
  const half = Math.ceil(operands.length / 2);
  return binary(balanced(operands.slice(0, half), operator), operator, balanced(operands.slice(half), operator));
}

function signed(operator: string, operand: Expression): Expression {
  if (operand.kind !== 'literal' || typeof operand.value !== 'number') return unary(operator, operand);
  return operator === '-' ? literal(0 - operand.value) : operator === '+' ? operand : unary(operator, operand);
}

function textOf(token: string): string {
  const inside = token.slice(1, -1).replace(/\\.|["\n\t]/gsu, (found) => {
    if (found === "\\'") return "'";
    return found.length > 1 ? found : JSON.stringify(found).slice(1, -1);
  });
  try {
    return JSON.parse(`"${inside}"`);
  } catch {
    return refuse(`${quote(token)} has an unknown escape`);
  }
}
