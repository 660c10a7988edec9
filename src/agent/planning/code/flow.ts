// Where the code has come to: what each variable stands for, and under which conditions this place is reached.
import type { Expression } from '../../../core/expressions/expression.js';
import type { FunctionNode } from './syntax.js';
import { absent, all, choice, not } from './values.js';

export interface Variable {
  name: string;
  isConstant?: boolean;
  /** A loop has used it as its counter. */
  hasCounted?: boolean;
  /** A function is compiled anew wherever it is called. */
  definition?: { node: FunctionNode; scope: Scope };
}

class Scope {
  readonly variables = new Map<string, Variable>();

  constructor(readonly outer?: Scope) {}

  find(name: string): Variable | undefined {
    return this.variables.get(name) ?? this.outer?.find(name);
  }
}

type Values = Map<Variable, Expression>;

/** `return` leaves a function. The last three end the code. */
type ExitKind = 'continue' | 'break' | 'return' | 'answer' | 'more' | 'giveUp';

interface Exit {
  kind: ExitKind;
  /** It is tested only where no earlier exit of its frame was taken. Without it, the exit is certain. */
  when?: Expression;
  value: Expression;
  values: Values;
}

interface Frame {
  /** The tests of the enclosing `if`s. */
  guards: Expression[];
  exits: Exit[];
}

export class Flow {
  scope = new Scope();
  /** A variable that is missing here has no value yet. */
  values: Values = new Map();
  /** False after an exit, until another branch joins. */
  isReachable = true;
  private frames: Frame[] = [{ guards: [], exits: [] }];

  /** `initial` gives what a name stands for before the code assigns it. */
  constructor(private readonly initial: (variable: Variable) => Expression | undefined) {}

  get exits(): Exit[] {
    return this.frame.exits;
  }

  /** What must hold for the code to get here, in an order in which it is safe to test. */
  conditions(): Expression[] {
    return this.frames.flatMap(({ exits, guards }) => [
      ...exits.flatMap(({ when }) => (when ? [not(when)] : [])),
      ...guards,
    ]);
  }

  valueOf(variable: Variable, values = this.values): Expression {
    return values.get(variable) ?? this.initial(variable) ?? absent;
  }

  scoped<T>(work: () => T, outer = this.scope): T {
    const before = this.scope;
    this.scope = new Scope(outer);
    try {
      return work();
    } finally {
      for (const variable of this.scope.variables.values()) this.values.delete(variable);
      this.scope = before;
    }
  }

  /** Compiles both ways. Afterwards, a variable that either has changed stands for a choice. */
  branch(
    test: Expression,
    yes: () => Expression,
    no: () => Expression = () => absent,
  ): [yes: Expression, no: Expression] {
    if (test.kind === 'literal') return test.value ? [yes(), absent] : [absent, no()];
    const before = this.values;
    const [first, second] = [[test, yes] as const, [not(test), no] as const].map(([guard, work]) => {
      Object.assign(this, { values: new Map(before), isReachable: true });
      this.frame.guards.push(guard);
      try {
        return { value: work(), values: this.values, isReachable: this.isReachable };
      } finally {
        this.frame.guards.pop();
      }
    }) as [Way, Way];
    this.isReachable = first.isReachable || second.isReachable;
    if (first.isReachable)
      this.values = second.isReachable ? this.merged(test, first.values, second.values) : first.values;
    return [first.value, second.value];
  }

  exit(kind: ExitKind, value = absent, when?: Expression): void {
    if (!this.isReachable) return;
    const { guards, exits } = this.frame;
    exits.push({ kind, value, values: new Map(this.values), when: all(when ? [...guards, when] : guards) });
    if (!when) this.isReachable = false;
  }

  /** Compiles what exits of one kind leave, such as a round for `continue`, and gives its value. */
  catching(kind: ExitKind, work: () => Expression): Expression {
    const { value, exits } = this.inFrame(work);
    const { guards, exits: outer } = this.frame;
    const caught: Exit[] = [];
    for (const exit of exits) {
      const tests = [
        ...guards,
        ...caught.flatMap(({ when }) => (when ? [not(when)] : [])),
        ...(exit.when ? [exit.when] : []),
      ];
      if (exit.kind === kind) caught.push(exit);
      else outer.push({ ...exit, when: all(tests) });
    }
    return this.join(caught, value);
  }

  /** Compiles a round or a function that runs apart from this place, so that its conditions are its own alone. */
  apart(work: () => Expression): { value: Expression; exits: Exit[]; values: Values } {
    const { frames, values } = this;
    Object.assign(this, { frames: [], values: new Map(values) });
    try {
      const { value, exits } = this.inFrame(work);
      this.join(exits, value);
      return { value, exits, values: this.values };
    } finally {
      Object.assign(this, { frames, values, isReachable: true });
    }
  }

  private inFrame(work: () => Expression): { value: Expression; exits: Exit[] } {
    const frame: Frame = { guards: [], exits: [] };
    this.frames.push(frame);
    try {
      return { value: work(), exits: frame.exits };
    } finally {
      this.frames.pop();
    }
  }

  /** The exits meet the code that has run to its end. */
  private join(exits: Exit[], last: Expression): Expression {
    return exits.reduceRight((later, { when, value, values }) => {
      const test = this.isReachable ? when : undefined;
      this.values = test ? this.merged(test, values, this.values) : new Map(values);
      this.isReachable = true;
      return choice(test, value, later);
    }, last);
  }

  private merged(test: Expression, yes: Values, no: Values): Values {
    const variables = new Set([...yes.keys(), ...no.keys()]);
    return new Map(
      [...variables].map((variable) => [
        variable,
        choice(test, this.valueOf(variable, yes), this.valueOf(variable, no)),
      ]),
    );
  }

  private get frame(): Frame {
    return this.frames.at(-1) as Frame;
  }
}

interface Way {
  value: Expression;
  values: Values;
  isReachable: boolean;
}
