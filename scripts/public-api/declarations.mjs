import { relative, resolve } from 'node:path';
import { SyntaxKind } from 'typescript/ast';
import { API, SymbolFlags } from 'typescript/sync';

const isOwn = ({ path }) => !relative('dist', path).startsWith('..');
const byName = (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name));

/** The built declaration without its comments, so that better wording is no change of the API. */
function textOf(node) {
  const statement = node.kind === SyntaxKind.VariableDeclaration ? node.parent.parent : node;
  return statement
    .getText()
    .replace(/\/\*\*.*?\*\/\s*/gs, '')
    .replace(/^(export )?(declare )?/, '')
    .replace(/import\(".*?"\)\./g, '')
    .replace(/^ +/gm, (indent) => indent.slice(indent.length / 2))
    .replace(/(?<!^(?:interface|class) .*)\{\n[^{}]{1,100}\}/gm, (short) => short.replace(/\s+/g, ' '));
}

function identifiersIn(node, found = []) {
  if (node.kind === SyntaxKind.Identifier) found.push(node);
  node.forEachChild((child) => void identifiersIn(child, found));
  return found;
}

/** A section for each entry point, and one for the types that those mention and none exports. */
export function declarationSections({ name, exports }) {
  const entries = Object.entries(exports).filter(([, target]) => target.types);
  const api = new API({ cwd: process.cwd() });
  try {
    const rootFiles = entries.map(([, { types }]) => resolve(types));
    const [project] = api.createSnapshot({ createPrograms: [{ rootFiles, compilerOptions: {} }] }).getProjects();
    const { checker } = project;
    const targetOf = (symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
    const nodesOf = (symbol) => symbol.declarations.filter(isOwn).map((handle) => handle.resolve(project));
    const declare = (symbol) => nodesOf(symbol).map(textOf);

    const shownIn = new Map();
    const sections = entries.map(([path], index) => {
      const title = name + path.slice(1);
      const exported = checker.getExportsOfModule(checker.getSymbolOfSourceFile(rootFiles[index])).toSorted(byName);
      const lines = exported.flatMap((alias) => {
        const symbol = targetOf(alias);
        if (shownIn.has(symbol)) return `${alias.name}, as in ${shownIn.get(symbol)}`;
        shownIn.set(symbol, title);
        return [...(alias.name === symbol.name ? [] : [`${alias.name}, declared as:`]), ...declare(symbol)];
      });
      return { title, lines };
    });

    const reached = new Set(shownIn.keys());
    const isDeclaration = SymbolFlags.Interface | SymbolFlags.TypeAlias | SymbolFlags.Class | SymbolFlags.Function;
    for (const symbol of reached) {
      for (const mentioned of checker.getSymbolAtLocation(nodesOf(symbol).flatMap((node) => identifiersIn(node)))) {
        const target = mentioned && targetOf(mentioned);
        if (target?.flags & (isDeclaration | SymbolFlags.BlockScopedVariable) && target.declarations.some(isOwn)) {
          reached.add(target);
        }
      }
    }
    const unnamed = [...reached].filter((symbol) => !shownIn.has(symbol)).sort(byName);
    return [...sections, { title: 'Mentioned above, and not exported', lines: unnamed.flatMap(declare) }];
  } finally {
    api.close();
  }
}
