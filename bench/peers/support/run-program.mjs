// Runs a program that was written for Ynuo's planner as JavaScript. Such a program has no `await`, so this adds them.
import { runInNewContext } from 'node:vm';
import { parse } from 'acorn';

const childrenOf = (node) =>
  Object.values(node)
    .flat()
    .filter((value) => value?.type)
    .sort((a, b) => a.start - b.start);

/** The source with each call of a tool awaited, and with the calls of a `map` made at once. */
function addAwaits(source, tools) {
  const isToolCall = ({ type, callee }) => type === 'CallExpression' && Object.hasOwn(tools, callee.name);
  const callsTool = (node) => isToolCall(node) || childrenOf(node).some(callsTool);

  function rewrite(node) {
    if (!callsTool(node)) return source.slice(node.start, node.end);
    // A line that started with a parenthesis would continue the one before.
    if (node.type === 'ExpressionStatement') return `void (${rewrite(node.expression)});`;
    let [text, position] = ['', node.start];
    for (const child of childrenOf(node)) {
      text += source.slice(position, child.start) + rewrite(child);
      position = child.end;
    }
    text += source.slice(position, node.end);
    if (node.type === 'ArrowFunctionExpression') return `async ${text}`;
    if (isToolCall(node)) return `(await ${text})`;
    const isMap = node.callee?.property?.name === 'map' && node.arguments.some(callsTool);
    return isMap ? `(await Promise.all(${text}))` : text;
  }
  return rewrite(parse(source, { ecmaVersion: 'latest', allowReturnOutsideFunction: true }));
}

/** Gives what the program returns. The context keeps its variables apart, and is no sandbox: the model is scripted. */
export async function runProgram(source, tools) {
  return runInNewContext(`(async () => {\n${addAwaits(source, tools)}\n})()`, { ...tools });
}
