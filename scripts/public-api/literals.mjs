// Error codes and event types are plain strings in the public types, so they are read from where the source writes them.
import { resolve } from 'node:path';
import { SyntaxKind } from 'typescript/ast';
import { API } from 'typescript/sync';

// A value of one of these types is only being handed on or shown, and doesn't put all its members to use.
const passedOnTypes = ['EventType', 'StepStatus'];
const defaulting = [SyntaxKind.QuestionQuestionToken, SyntaxKind.BarBarToken];
const declarations = [
  SyntaxKind.PropertyAssignment,
  SyntaxKind.VariableDeclaration,
  SyntaxKind.BindingElement,
  SyntaxKind.Parameter,
];

/** Each string that the expression can yield, as far as the compiler knows. */
function stringsOf(checker, node) {
  if (node.kind === SyntaxKind.ParenthesizedExpression) return stringsOf(checker, node.expression);
  // A union of a literal with `string` is just `string`, so the branches are asked one by one.
  if (node.kind === SyntaxKind.ConditionalExpression) {
    return [node.whenTrue, node.whenFalse].flatMap((branch) => stringsOf(checker, branch));
  }
  if (node.kind === SyntaxKind.BinaryExpression && defaulting.includes(node.operatorToken.kind)) {
    return [node.left, node.right].flatMap((branch) => stringsOf(checker, branch));
  }
  const type = checker.getTypeAtLocation(node);
  return passedOnTypes.includes(checker.typeToString(type)) ? [] : membersOf(type);
}

function membersOf(type) {
  const members = type.isUnionType() ? type.getTypes() : [type];
  return members.filter((member) => member.isStringLiteralType()).map(({ value }) => value);
}

/** Calls `found` with each value that is given to a named property, variable or parameter. */
function visitNamedValues(checker, node, found) {
  if (declarations.includes(node.kind) && node.initializer) found(node.name.text, node.initializer);
  if (node.kind === SyntaxKind.ShorthandPropertyAssignment) found(node.name.text, node.name);
  if ([SyntaxKind.CallExpression, SyntaxKind.NewExpression].includes(node.kind) && node.arguments?.length) {
    const parameters = checker.getResolvedSignature(node)?.getParameters() ?? [];
    for (const [index, argument] of node.arguments.entries()) found(parameters[index]?.name, argument);
  }
  node.forEachChild((child) => void visitNamedValues(checker, child, found));
}

/** The function that the value is passed to, by itself or as a property. */
function calleeOf(node) {
  const call = node.parent.kind === SyntaxKind.PropertyAssignment ? node.parent.parent.parent : node.parent;
  return call.kind === SyntaxKind.CallExpression ? call.expression.getText() : '';
}

/** Temporal carries a code as the `type` of a failure. */
const isFailureType = (node) => calleeOf(node).startsWith('ApplicationFailure.');
const isZodIssue = (node) => calleeOf(node).endsWith('.addIssue');

/** A code is whatever is given to something named `code`. An event type is a member of `EventType` that is in use. */
export function literalSections() {
  const [codes, types] = [[], []];
  const api = new API({ cwd: process.cwd() });
  try {
    const [{ checker, program }] = api.createSnapshot({ openProjects: [resolve('tsconfig.json')] }).getProjects();
    for (const file of program.getRootFileNames()) {
      visitNamedValues(checker, program.getSourceFile(file), (name, node) => {
        if ((name !== 'code' && name !== 'type') || isZodIssue(node)) return;
        (name === 'code' || isFailureType(node) ? codes : types).push(...stringsOf(checker, node));
      });
    }
    const { statements } = program.getSourceFile(resolve('src/core/events.ts'));
    const eventType = statements.find(({ name }) => name?.text === 'EventType');
    const events = membersOf(checker.getTypeAtLocation(eventType.name)).filter((type) => types.includes(type));
    return [
      // Libraries have fields named `code` too, but write them in other ways, such as ENOENT.
      { title: 'Error codes', lines: [...new Set(codes)].filter((code) => /^[a-z_]+$/.test(code)).sort() },
      { title: 'Event types', lines: events.sort() },
    ];
  } finally {
    api.close();
  }
}
