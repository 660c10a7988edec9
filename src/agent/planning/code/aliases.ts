// A change in place gives its variable a changed copy. That means the same as in JavaScript only if the old list or
// object is never reached again by another way, so the code is refused wherever it might be.
import type { AnyNode, CallExpression } from 'acorn';
import {
  childrenOf,
  type FunctionNode,
  isFunction,
  methodCalledBy,
  mutatedBy,
  namesBoundBy,
  rootName,
} from './syntax.js';

/** A value has, under the keys `via`, what lies under `path` in the value that the node `site` made. `*` is any key. */
interface Hold {
  site: AnyNode;
  path: string[];
  via: string[];
  /** It was read from a variable, and was then put into a list or object, perhaps more than once. */
  isNamed?: boolean;
  isShared?: boolean;
}

interface Holder {
  name: string;
  owner: AnyNode;
  /** Each with the place in the code from which on it is held. */
  holds: Map<string, Hold & { since: number }>;
  definition?: FunctionNode;
}

interface Use {
  holder: Holder;
  keys: string[];
  node: AnyNode;
  isInFunction: boolean;
}

interface Change {
  node: AnyNode;
  targets: Hold[];
  holder?: Holder;
  around: AnyNode[];
}

const maxKeys = 6;
const maxWork = 2_000_000;
const keepElements = /^(filter|slice|toSorted|toReversed|sortBy|values|Object\.values|Array\.from|Promise\.all|Set)$/;

export function aliasFaults(program: AnyNode): [AnyNode, string][] {
  const analysis = new Analysis(program);
  if (!analysis.run())
    return [[program, 'The code is too involved to change lists in place. Use toSorted, concat and {...x}']];
  return analysis.changes.flatMap((change) => {
    const other = analysis.otherWayTo(change);
    const remedy = 'Change a copy, as toSorted, [...list] and {...x} give, or use one variable for it';
    return other
      ? [[change.node, `This changes a value that is also reached through ${other}. ${remedy}`] as [AnyNode, string]]
      : [];
  });
}

const within = (inner: AnyNode, outer: AnyNode): boolean => inner.start >= outer.start && inner.end <= outer.end;
const agree = (a: string[], b: string[]): boolean =>
  a.every((key, at) => at >= b.length || key === b[at] || key === '*' || b[at] === '*');
const fresh = (site: AnyNode): Hold => ({ site, path: [], via: [] });

function partOf(holds: Hold[], key = '*'): Hold[] {
  return holds.flatMap((hold) => {
    if (hold.via.length === 0) return [{ ...hold, path: [...hold.path, key].slice(0, maxKeys) }];
    return agree([key], hold.via) ? [{ ...hold, via: hold.via.slice(1) }] : [];
  });
}

function wrapped(holds: Hold[], key = '*', mayRepeat = true): Hold[] {
  return holds.map((hold) => ({
    ...hold,
    via: [key, ...hold.via],
    isShared: hold.isShared || (mayRepeat && hold.isNamed),
  }));
}

/** The keys that lead from a value to the target, if any do. */
function routeTo(target: Hold, { site, path, via }: Hold): string[] | undefined {
  return site === target.site && path.length <= target.path.length && agree(path, target.path)
    ? [...via, ...target.path.slice(path.length)]
    : undefined;
}

function keyOf(key: AnyNode, isComputed: boolean): string {
  return key.type === 'Identifier' && !isComputed ? key.name : '*';
}

class Analysis {
  changes: Change[] = [];
  private uses: Use[] = [];
  private readonly scopes = new Map<AnyNode, Map<string, Holder>>();
  /** What each loop goes through, and the variables that take its items. */
  private readonly loops = new Map<AnyNode, { holds: Hold[]; names: string[] }>();
  private readonly named = new Set<AnyNode>();
  private readonly around: AnyNode[] = [];
  private hasGrown = false;
  private work = 0;

  constructor(private readonly program: AnyNode) {}

  /** Repeats until no variable can hold more. Returns false where that takes too long. */
  run(): boolean {
    const hasChange = (node: AnyNode): boolean => mutatedBy(node) !== undefined || childrenOf(node).some(hasChange);
    for (this.hasGrown = hasChange(this.program); this.hasGrown && this.work < maxWork; ) {
      Object.assign(this, { hasGrown: false, changes: [], uses: [] });
      this.visit(this.program);
    }
    return this.work + this.changes.length * this.uses.length * 10 < maxWork;
  }

  otherWayTo({ node, targets, holder, around }: Change): string | undefined {
    const statement =
      around.findLast(
        (outer, at) => /Statement$|Declaration$/.test(outer.type) && !around.slice(0, at).some(isFunction),
      ) ?? node;
    for (const target of targets) {
      if (target.isShared) return 'the list or object that it was put into';
      if (around.some((outer) => this.named.has(outer) && !within(target.site, outer)))
        return 'the code outside this function';
      const loops = around.filter((outer) => this.loops.has(outer));
      // Its list is worked out before the first round.
      for (const loop of loops.filter((outer) => !(outer.type === 'ForOfStatement' && within(node, outer.right)))) {
        const { holds, names } = this.loops.get(loop) as { holds: Hold[]; names: string[] };
        const routes = holds.map((hold) => routeTo(target, hold));
        if (routes.some((route) => route && (route.length === 0 || !names.includes(holder?.name ?? ''))))
          return 'the loop';
      }
      // What a round has made itself, no earlier round can have kept.
      const repeating = loops.filter((loop) => !within(target.site, loop) || (holder && !within(holder.owner, loop)));
      for (const use of this.uses) {
        const isRepeated = repeating.some(
          (loop) => within(use.node, loop) && !within(use.holder.owner, loop) && !this.isSourceOf(use.node, [loop]),
        );
        const isLater =
          use.node.start >= node.end ||
          (use.isInFunction && !around.some((outer) => this.named.has(outer) && within(use.node, outer)));
        const isWaiting =
          within(use.node, statement) &&
          use.node.end <= node.start &&
          !this.isSourceOf(use.node, loops) &&
          !this.isInEarlierStatement(use.node, around);
        for (const hold of use.holder.holds.values()) {
          const route = routeTo(target, hold);
          if (!route || !agree(route, use.keys)) continue;
          const isStale = use.holder !== holder && (isRepeated || (isLater && hold.since <= node.end));
          if (isStale || (isWaiting && use.keys.length <= route.length)) return `"${use.holder.name}"`;
        }
      }
    }
    return undefined;
  }

  /** A loop's list is read once, before its rounds. */
  private isSourceOf(node: AnyNode, loops: AnyNode[]): boolean {
    return loops.some((loop) => {
      if (loop.type === 'ForOfStatement') return within(node, loop.right);
      const call = this.callers.get(loop);
      return (
        call !== undefined &&
        /^(map|flatMap|forEach|reduce)$/.test(methodCalledBy(call) ?? '') &&
        within(node, call.callee)
      );
    });
  }

  private isInEarlierStatement(node: AnyNode, around: AnyNode[]): boolean {
    const outer = around.findLast((candidate) => within(node, candidate));
    return outer !== undefined && /^(Block|If|For|ForOf)Statement$|^VariableDeclaration$|Function/.test(outer.type);
  }

  private readonly callers = new Map<AnyNode, CallExpression>();

  private holderOf(name: string): Holder {
    const owner = this.around.findLast((outer) => this.scopeOf(outer).has(name)) ?? this.program;
    const scope = this.scopeOf(owner);
    // An input or an earlier result has no place in the code, so the program stands for where it was made.
    const ambient = { ...fresh(this.program), path: name === 'inputs' ? [] : [name], since: 0 };
    if (!scope.has(name)) scope.set(name, { name, owner, holds: new Map([['', ambient]]) });
    return scope.get(name) as Holder;
  }

  private scopeOf(owner: AnyNode): Map<string, Holder> {
    let scope = this.scopes.get(owner);
    if (!scope) {
      const declared = childrenOf(owner).flatMap((node) => {
        if (node.type === 'FunctionDeclaration' && node.id) return [node.id.name];
        return node.type === 'VariableDeclaration' && node.kind !== 'var' ? namesBoundBy(node) : [];
      });
      const names = isFunction(owner) ? owner.params.flatMap(namesBoundBy) : declared;
      scope = new Map(
        [...names, ...(isFunction(owner) ? ['return'] : [])].map((name) => [name, { name, owner, holds: new Map() }]),
      );
      this.scopes.set(owner, scope);
    }
    return scope;
  }

  private keep(holder: Holder, holds: Hold[], at: number): void {
    const since = this.around.some((outer) => this.named.has(outer) && !within(holder.owner, outer)) ? 0 : at;
    for (const hold of holds) {
      this.work += hold.via.length > maxKeys ? maxWork : 5;
      const key = JSON.stringify([
        hold.site.start,
        hold.site.end,
        hold.site.type,
        hold.path,
        hold.via,
        Boolean(hold.isShared),
      ]);
      const known = holder.holds.get(key);
      if (known && known.since <= since) continue;
      holder.holds.set(key, { ...hold, since });
      this.hasGrown = true;
    }
  }

  private assign(
    pattern: AnyNode,
    holds: Hold[],
    at: number,
    find = (name: string): Holder => this.holderOf(name),
  ): void {
    if (pattern.type === 'Identifier') this.keep(find(pattern.name), holds, at);
    else if (pattern.type === 'AssignmentPattern')
      this.assign(pattern.left, [...holds, ...this.visit(pattern.right)], at, find);
    else if (pattern.type === 'RestElement')
      this.assign(pattern.argument, [fresh(pattern), ...wrapped(holds, '*', false)], at, find);
    else if (pattern.type === 'Property')
      this.assign(pattern.value, partOf(holds, keyOf(pattern.key, pattern.computed)), at, find);
    else if (pattern.type === 'MemberExpression')
      this.assign(pattern.object, wrapped(holds, keyOf(pattern.property, pattern.computed)), at);
    else
      for (const part of childrenOf(pattern))
        this.assign(part, pattern.type === 'ArrayPattern' ? partOf(holds) : holds, at, find);
  }

  /** What the node's value may hold. */
  private visit(node: AnyNode, keys: string[] = []): Hold[] {
    this.work += 1;
    if (this.work > maxWork) return [];
    this.around.push(node);
    const holds = this.holdsOf(node, keys);
    this.around.pop();
    this.work += holds.length;
    return holds;
  }

  private holdsOf(node: AnyNode, keys: string[]): Hold[] {
    const target = node.type === 'CallExpression' ? undefined : mutatedBy(node);
    if (target) this.noteChange(node, target, this.visit(target));
    switch (node.type) {
      case 'Identifier': {
        const holder = this.holderOf(node.name);
        this.uses.push({ holder, keys, node, isInFunction: this.around.some((outer) => this.named.has(outer)) });
        return [...holder.holds.values()].map((hold) => ({ ...hold, isNamed: true }));
      }
      case 'MemberExpression': {
        const key = keyOf(node.property, node.computed);
        if (node.computed) this.visit(node.property);
        return partOf(this.visit(node.object, [key, ...keys]), key);
      }
      case 'ArrayExpression':
        return [
          fresh(node),
          ...node.elements.flatMap((part) =>
            part ? wrapped(this.visit(part), '*', part.type !== 'SpreadElement' || node.elements.length > 1) : [],
          ),
        ];
      case 'ObjectExpression':
        return [
          fresh(node),
          ...node.properties.flatMap((part) =>
            part.type === 'Property'
              ? wrapped(this.visit(part), keyOf(part.key, part.computed))
              : wrapped(this.visit(part)),
          ),
        ];
      case 'Property':
        if (node.computed) this.visit(node.key);
        return this.visit(node.value);
      case 'SpreadElement':
        return partOf(this.visit(node.argument));
      case 'ConditionalExpression':
        this.visit(node.test, ['length']);
        return [...this.visit(node.consequent), ...this.visit(node.alternate)];
      case 'VariableDeclarator':
      case 'AssignmentExpression':
        return this.holdsOfAssignment(node);
      case 'ReturnStatement':
        if (node.argument) this.keep(this.holderOf('return'), this.visit(node.argument), 0);
        return [];
      case 'ForOfStatement': {
        const holds = this.visit(node.right);
        const live = iteratedBy(node.right);
        this.loops.set(node, { holds: live ? [...holds, ...this.visit(live)] : holds, names: namesBoundBy(node.left) });
        this.assign(
          node.left.type === 'VariableDeclaration' ? (node.left.declarations[0]?.id as AnyNode) : node.left,
          partOf(holds),
          node.right.end,
        );
        return this.visit(node.body);
      }
      case 'CallExpression':
      case 'NewExpression':
        return this.holdsOfCall(node as CallExpression);
      default: {
        if (node.type === 'ForStatement') this.loops.set(node, { holds: [], names: [] });
        if (isFunction(node)) return this.visitFunction(node);
        const holds = childrenOf(node).flatMap((child) => this.visit(child));
        return /^(Logical|Sequence|Await|Chain)Expression$/.test(node.type) ? holds : [];
      }
    }
  }

  private visitFunction(node: FunctionNode): Hold[] {
    if (node.type === 'FunctionDeclaration' && node.id) this.define(this.holderOf(node.id.name), node);
    this.keep(this.holderOf('return'), this.visit(node.body), 0);
    return [];
  }

  private define(holder: Holder, node: FunctionNode): void {
    this.hasGrown ||= !this.named.has(node);
    this.named.add(node);
    holder.definition = node;
  }

  private holdsOfAssignment(node: AnyNode & { type: 'VariableDeclarator' | 'AssignmentExpression' }): Hold[] {
    const [left, right] = node.type === 'VariableDeclarator' ? [node.id, node.init] : [node.left, node.right];
    if (left.type === 'Identifier' && isFunction(right)) this.define(this.holderOf(left.name), right);
    const isPlain = node.type === 'VariableDeclarator' || node.operator === '=';
    const before = !isPlain ? this.visit(left) : [];
    const holds = right ? this.visit(right) : [];
    if (!isPlain && !/^(\|\||&&|\?\?)=$/.test(node.operator)) return [];
    // In `groups[key] = groups[key] ?? []`, what was there stays where it was.
    const isDefault =
      right?.type === 'LogicalExpression' && left.type === 'MemberExpression' && isSameChain(left, right.left);
    this.assign(left, isDefault ? this.visit(right.right) : holds, node.end + 1);
    return [...before, ...holds.map((hold) => ({ ...hold, isNamed: true }))];
  }

  private noteChange(node: AnyNode, target: AnyNode, holds: Hold[]): void {
    const name = rootName(target);
    const targets = holds.filter(({ via }) => via.length === 0);
    this.changes.push({
      node,
      targets,
      holder: name === undefined ? undefined : this.holderOf(name),
      around: [...this.around],
    });
  }

  private holdsOfCall(node: CallExpression): Hold[] {
    const { callee } = node;
    const holder = callee.type === 'MemberExpression' ? callee.object : undefined;
    const isStatic = holder?.type === 'Identifier' && /^(Object|Array|Promise)$/.test(holder.name);
    const name = `${isStatic ? `${holder.name}.` : ''}${methodCalledBy(node) ?? rootName(callee)}`;
    const own = holder && !isStatic ? this.visit(holder) : undefined;
    const args = node.arguments.map((given) => this.visit(given));
    const [subject = [], initial = []] = own ? [own, args[1]] : args;
    const definitionOf = (given?: AnyNode): FunctionNode | undefined =>
      isFunction(given) ? given : given?.type === 'Identifier' ? this.holderOf(given.name).definition : undefined;
    if (isFunction(callee)) this.visit(callee);
    const called = definitionOf(callee);
    if (called) return this.apply(called, args);

    const each = definitionOf(node.arguments[name === 'Array.from' ? 1 : 0]);
    const element = partOf(subject);
    let returned: Hold[] = [];
    if (each) {
      this.callers.set(each, node);
      this.loops.set(each, { holds: subject, names: each.params.slice(0, 2).flatMap(namesBoundBy) });
      const soFar = node.arguments.length > 1 ? initial : element;
      returned =
        name === 'reduce'
          ? [...soFar, ...this.apply(each, [[...soFar, ...this.apply(each, [])], element])]
          : this.apply(each, [element, /sort/i.test(name) ? element : [], subject]);
    }
    const target = mutatedBy(node);
    if (target) {
      this.noteChange(node, target, subject);
      if (rootName(target) && /^(push|add|set)$/.test(name)) this.assign(target, wrapped(args.flat()), node.end + 1);
      return name === 'push' ? [] : subject;
    }
    if (name === 'reduce') return returned;
    if (/^(find|findLast|at|get)$/.test(name)) return element;
    if (each && /^(map|Array\.from)$/.test(name)) return [fresh(node), ...wrapped(returned)];
    if (keepElements.test(name)) return [fresh(node), ...wrapped(element, '*', false)];
    if (/^(Object\.)?entries$/.test(name)) return [fresh(node), ...wrapped(wrapped(element, '*', false), '*', false)];
    if (/^(Object\.fromEntries|Map)$/.test(name)) return [fresh(node), ...wrapped(partOf(element))];
    const parts =
      name === 'flatMap' ? returned : name === 'flat' ? element : name === 'concat' ? [subject, ...args].flat() : [];
    return [fresh(node), ...wrapped([...(name === 'concat' ? args.flat() : parts), ...partOf(parts)])];
  }

  private apply(definition: FunctionNode, args: Hold[][]): Hold[] {
    const scope = this.scopeOf(definition);
    for (const [at, pattern] of definition.params.entries())
      this.assign(pattern, args[at] ?? [], 0, (name) => scope.get(name) as Holder);
    return [...(scope.get('return') as Holder).holds.values()];
  }
}

/** An iterator such as `list.entries()` is no copy, so a loop over it sees what its rounds add. */
function iteratedBy(node: AnyNode): AnyNode | undefined {
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression' || node.arguments.length > 0)
    return undefined;
  return /^(entries|keys|values)$/.test(methodCalledBy(node) ?? '') ? node.callee.object : undefined;
}

function isSameChain(a: AnyNode, b: AnyNode): boolean {
  const plain = (node: AnyNode): string =>
    JSON.stringify(node, (key, value) =>
      key === 'start' || key === 'end' || typeof value === 'bigint' ? undefined : value,
    );
  return plain(a) === plain(b);
}
