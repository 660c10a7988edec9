// Written by hand because the workflow reads a plan's references too, and a JavaScript parser is too large for it.
import { exactNumber, numberPattern } from '../compare.js';
import { YnuoError } from '../errors.js';
import { quote, suggest } from '../suggest.js';
import {
  binary,
  call,
  type Expression,
  isName,
  literal,
  member,
  named,
  namePattern,
  not,
  rootNames,
} from './expression.js';
import { methodProblem } from './methods.js';

const tokenPattern = new RegExp(
  String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|${namePattern}|${numberPattern}|=>|[=!]==?|[<>]=?|&&|\|\||\?\?|\S`,
  'gu',
);
const synonyms = new Map(Object.entries({ and: '&&', or: '||', not: '!', '===': '==', '!==': '!=' }));
const constants = new Map(Object.entries({ true: true, false: false, null: null }));
/** From the loosest to the tightest. */
const operators = [['??'], ['||'], ['&&'], ['==', '!=', '<', '<=', '>', '>=']];
const maxDepth = 200;

/** Throws `bad_reference`, with the cause alone as its message. */
export function parseExpression(text: string): Expression {
  const parser = new Parser(text.match(tokenPattern) ?? []);
  const expression = parser.expression();
  parser.expect('');
  return expression;
}

function refuse(cause: string): never {
  throw new YnuoError('bad_reference', cause);
}

class Parser {
  private at = 0;
  /** An upper bound on the depth of the tree here, which keeps every walk of it within the stack. */
  private depth = 0;
  private readonly parameters: string[] = [];

  constructor(private readonly tokens: string[]) {}

  expression(): Expression {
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

  expect(token: string): void {
    if (!this.take(token)) this.unexpected(this.next());
  }

  private operation(level: number): Expression {
    const own = operators[level];
    if (!own) return this.operand();
    let left = this.operation(level + 1);
    for (;;) {
      const operator = own.find((candidate) => this.take(candidate));
      if (!operator) return left;
      this.deepen();
      left = binary(left, operator, this.operation(level + 1));
    }
  }

  private operand(): Expression {
    if (this.take('!')) {
      this.deepen();
      return not(this.operand());
    }
    const { depth } = this;
    let result = this.primary();
    for (; ; this.deepen()) {
      if (this.take('[')) {
        result = member(result, this.expression());
        this.expect(']');
      } else if (this.take('.')) {
        const key = this.next();
        if (!isName(key)) this.unexpected(key);
        result = this.take('(') ? this.methodCall(result, key) : member(result, key);
      } else break;
    }
    this.depth = depth;
    if (result.kind === 'name' && result.name === 'steps') refuse('"steps" must be followed by the ID of a step');
    return result;
  }

  private methodCall(subject: Expression, method: string): Expression {
    const args = this.until(')', () => this.argument());
    const problem = methodProblem(method, args);
    return problem ? refuse(problem) : call(subject, method, ...args);
  }

  private argument(): Expression {
    const isWrapped = this.tokens[this.at] === '(' && this.tokens[this.at + 3] === '=>';
    if (!isWrapped && this.tokens[this.at + 1] !== '=>') return this.expression();
    const parameter = this.tokens[this.at + (isWrapped ? 1 : 0)] ?? '';
    if (!isName(parameter) || rootNames.includes(parameter)) refuse(`${quote(parameter)} cannot name a parameter`);
    this.at += isWrapped ? 4 : 2;
    this.parameters.push(parameter);
    const body = this.expression();
    this.parameters.pop();
    return { kind: 'function', parameter, parts: [body] };
  }

  private primary(): Expression {
    const token = this.next();
    if (token === '(') {
      const inner = this.expression();
      this.expect(')');
      return inner;
    }
    if (token === '[') return { kind: 'list', parts: this.until(']', () => this.expression()) };
    if (token === '{') return this.object();
    if (/^["']./su.test(token)) return literal(textOf(token));
    if (/^[-+.]*\d/.test(token))
      return literal(exactNumber(token) ?? refuse(`${token} needs quotes to keep its digits`));
    if (constants.has(token)) return literal(constants.get(token) ?? null);
    if (!isName(token)) this.unexpected(token);
    const known = [...this.parameters, ...rootNames];
    if (!known.includes(token)) refuse(`${quote(token)} is not known.${suggest(token, known)}`);
    if (token === 'steps' && this.tokens[this.at] === '[' && !this.isLiteralKey())
      refuse("a step's ID cannot be computed");
    return named(token);
  }

  private isLiteralKey(): boolean {
    return /^["'\d]/.test(this.tokens[this.at + 1] ?? '') && this.tokens[this.at + 2] === ']';
  }

  private object(): Expression {
    const keys: string[] = [];
    const parts = this.until('}', () => {
      const key = this.next();
      keys.push(/^["']./su.test(key) ? textOf(key) : key);
      this.expect(':');
      return this.expression();
    });
    return { kind: 'object', keys, parts };
  }

  private until(closing: string, read: () => Expression): Expression[] {
    const items: Expression[] = [];
    while (!this.take(closing)) {
      if (items.length > 0) this.expect(',');
      items.push(read());
    }
    return items;
  }

  private next(): string {
    return this.tokens[this.at++] ?? '';
  }

  private take(wanted: string): boolean {
    const token = this.tokens[this.at] ?? '';
    if ((synonyms.get(token) ?? token) !== wanted) return false;
    this.at += 1;
    return true;
  }

  private deepen(): void {
    if (++this.depth > maxDepth) refuse('it is nested too deeply');
  }

  private unexpected(token: string): never {
    return refuse(token ? `${quote(token)} is out of place` : 'it ends too early');
  }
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
