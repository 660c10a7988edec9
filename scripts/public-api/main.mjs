// Compares what the built package promises with public-api.txt. With --update, it rewrites that file.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { activitiesFor } from '../../dist/activities/index.js';
import { program } from '../../dist/cli/program.js';
import { commandNames } from '../../dist/core/commands/commands.js';
import { resourceSignals } from '../../dist/core/machine/resource-machine.js';
import { defaultTaskQueue, handoverSignalName, searchAttributes, snapshotQueryName } from '../../dist/core/names.js';
import { signalNames } from '../../dist/core/rules/commands.js';
import * as workflows from '../../dist/workflows/index.js';
import * as publicMessages from '../../dist/workflows/public-messages.js';
import { declarationSections } from './declarations.mjs';
import { literalSections } from './literals.mjs';

const file = 'public-api.txt';

function detailsOf({ mandatory, argChoices, defaultValue, defaultValueDescription }) {
  const choices = argChoices ? ` (${argChoices.join(', ')})` : '';
  const preset = defaultValue === undefined ? '' : ` = ${defaultValueDescription ?? JSON.stringify(defaultValue)}`;
  return `${choices}${preset}${mandatory ? ' (required)' : ''}`;
}

function commandLines(command, above = []) {
  const words = [...above, command.name()];
  const operands = command.registeredArguments.map((argument) => {
    const inner = `${argument.name()}${argument.variadic ? '...' : ''}${detailsOf(argument)}`;
    return argument.required ? `<${inner}>` : `[${inner}]`;
  });
  return [
    [...words, ...operands].join(' '),
    ...command.options
      .filter(({ hidden }) => !hidden)
      .map((option) => `  ${option.flags}${detailsOf(option)}`)
      .sort(),
    ...command.commands
      .toSorted((a, b) => a.name().localeCompare(b.name(), 'en'))
      .flatMap((inner) => commandLines(inner, words)),
  ];
}

// Those that only Ynuo sends are here too, because they are in the histories of open tasks.
function temporalLines() {
  const types = Object.entries(workflows).filter(([, value]) => typeof value === 'function');
  const lines = new Set([
    `task queue ${defaultTaskQueue}`,
    ...types.map(([name]) => `workflow ${name}`),
    ...Object.values(publicMessages).map(({ type, name }) => `${type} ${name}`),
    ...Object.keys(activitiesFor()).map((name) => `activity ${name}`),
    ...[...signalNames, ...resourceSignals, handoverSignalName].map((name) => `signal ${name}`),
    ...commandNames.map((name) => `update ${name}`),
    `query ${snapshotQueryName}`,
    ...Object.values(searchAttributes).map(({ type, name }) => `search attribute ${name} (${type})`),
  ]);
  return [...lines].sort();
}

const sections = [
  ...declarationSections(JSON.parse(readFileSync('package.json', 'utf8'))),
  { title: 'Commands', lines: commandLines(program) },
  { title: 'Names in Temporal', lines: temporalLines() },
  ...literalSections(),
];
const current = [
  'The public API of Ynuo. `npm run api:update` writes this file.\n',
  ...sections.map(({ title, lines }) => `## ${title}\n\n${lines.join('\n')}\n`),
].join('\n');

if (process.argv.includes('--update')) {
  writeFileSync(file, current);
} else if (readFileSync(file, 'utf8') !== current) {
  spawnSync('diff', ['-u', '-F', '^[a-z]', file, '-'], { input: current, stdio: ['pipe', 'inherit', 'inherit'] });
  console.error(`\nThe public API differs from ${file}. If that is meant, run \`npm run api:update\`.`);
  process.exitCode = 1;
}
