/** The peer whose model writes a program, as Ynuo's does. The others loop over tool calls. */
export const codeMode = 'langgraph-code';

/** A contender's module. The packages that it needs are listed in the same folder. */
export const findModule = (name) =>
  new URL(name === codeMode ? '../langgraph/code-mode.mjs' : `../${name}/contender.mjs`, import.meta.url);
