import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { findAgent, loadAgents } from '../../../src/define/agents/load-agent.js';
import { applyTemplate, findTemplate } from '../../../src/define/agents/templates.js';
import { readPlanFile } from '../../../src/define/plans/plan-file.js';

const folder = mkdtempSync(join(tmpdir(), 'ynuo-plans-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const plan = { steps: [{ id: 'a', tool: 'echo', args: { day: '2030-01-31', country: 'NO' } }] };
const yaml = 'steps:\n  - id: a\n    tool: echo\n    args: { day: 2030-01-31, country: NO }\n';

test.each([
  ['plain.json', JSON.stringify(plan)],
  ['WINDOWS.JSON', `\uFEFF${JSON.stringify(plan, null, '\t').replaceAll('\n', '\r\n')}`],
  ['commented.json', `// Mine\n${JSON.stringify(plan).replace(']', ',]')}`],
  ['json.txt', JSON.stringify(plan, null, 2)],
  ['plain.yaml', yaml],
  ['windows.yml', `\uFEFF${yaml.replaceAll('\n', '\r\n')}`],
  ['fenced.yaml', `---\n# Mine\n${yaml}---\n`],
  [
    'remarks.yaml',
    yaml.replace('steps:', 'steps: #all\n#first').replace('echo', 'echo #mine').replace(': a', ': a # 1'),
  ],
  ['merged.yaml', yaml.replace('tool: echo', '<<: { tool: echo }')],
])('%s is read', async (name, content) => {
  expect(await readPlanFile(file(name, content))).toEqual(plan);
});

test.each([
  ['comma.json', '{\n  "steps": [{} {}]\n}', /comma\.json, line 2, column 16: .*comma expected/],
  ['twice.json', '{"steps": [],\n"steps": []}', /line 2, column 1: The key "steps" is there twice/],
  ['long.json', '{"id": 12345678901234567890}', /too long for a number/],
  ['twice.yaml', 'steps: []\nsteps: []', /line 2, column 1: The key "steps" is there twice/],
  ['tab.yaml', 'steps:\n\t- id: a', /line 2, column 1: .*Tabs/],
  ['bare.yaml', 'steps: []\noutput: {{steps.a}}', /line 2, column 9: .*in quotes/],
  ['index.yaml', 'output: {{steps.a[0]}}', /line 1, .*in quotes/],
  ['compare.yaml', 'when: {{steps.a}} > 3', /line 1, .*in quotes/],
  ['number.yaml', 'output: Order #1042 is paid', /line 1, .*"#1042" as the start of a comment/],
  ['channel.yaml', 'args:\n  channel: #sales\n  text: Hi', /line 2, .*"#sales" as the start of a comment/],
  ['prose.yaml', 'output: Post it to #sales', /"#sales" as the start of a comment/],
  ['negated.yaml', 'when: !{{steps.a}}', /line 1, .*in quotes/],
  ['tag.yaml', 'when: ! "{{steps.a}}"', /line 1, .*in quotes/],
  ['pasted.yaml', 'version:\u00A01\nsteps: []', /no-break space/],
  ['chat.yaml', `\`\`\`yaml\n${yaml}\`\`\``, /Markdown fence/],
  ['chat.json', '```json\n{"steps": []}\n```', /Markdown fence/],
  ['deep.yaml', '['.repeat(20_000) + ']'.repeat(20_000), /nested more than 64/],
  ['zip.yaml', 'zip: 01234', /01234 as the number 1234/],
  ['two.yaml', `${yaml}---\n${yaml}`, /line 5, .*second document/],
  ['empty.yaml', '# Later\n', /is empty/],
  ['latin.yaml', Buffer.from('name: café', 'latin1'), /Save it as UTF-8/],
  ['deep.json', '['.repeat(100_000), /nested more than 64/],
  ['huge.json', ' '.repeat(6_000_001), /larger than/],
])('%s is refused with its cause', async (name, content, cause) => {
  await expect(readPlanFile(file(name, content))).rejects.toMatchObject({
    code: 'bad_plan_file',
    message: expect.stringMatching(cause),
  });
});

test('a path that is no file is named', async () => {
  await expect(readPlanFile(join(folder, 'gone.json'))).rejects.toThrow(/gone\.json .* no such file/);
  await expect(readPlanFile(folder)).rejects.toThrow('It is a folder');
});

describe('templates', () => {
  const agentWith = async (templates) => findAgent(await loadAgents([{ name: 'a', templates }], { taskQueue: 'q' }));
  const inputs = { urls: { type: 'array', items: { type: 'string' } }, format: { enum: ['md', 'csv'], default: 'md' } };
  const compare = { name: 'compare', description: 'Compares', inputs, ...plan };

  test('a template is named by its key, else its name, else its file', async () => {
    const path = file('weekly.yaml', `inputs:\n  city:\n${yaml}`);
    expect([...(await agentWith([compare, path])).templates.keys()]).toEqual(['compare', 'weekly']);
    const agent = await agentWith({ first: compare, second: path });
    expect(findTemplate(agent, 'second').inputs).toEqual({ city: {} });
    expect(() => findTemplate(agent, 'frist')).toThrow('Did you mean "first"?');
  });

  test.each([
    [[compare, { ...compare }], 'two templates named "compare"'],
    [[plan], 'lacks "name"'],
    [[{ ...compare, inputs: { n: 'number' } }], 'must be a JSON Schema'],
  ])('a mistaken template is refused on loading (%#)', async (templates, cause) => {
    await expect(agentWith(templates)).rejects.toThrow(cause);
  });

  test('defaults are filled in', async () => {
    expect(await applyTemplate(compare, { urls: [] })).toEqual({ plan, inputs: { urls: [], format: 'md' } });
  });

  test.each([
    [{}, 'needs the input "urls"'],
    [{ urls: [1] }, 'urls[0]: must be string'],
    [{ urls: [], fromat: 'csv' }, 'Did you mean "format"?'],
  ])('the inputs %j are refused', async (given, cause) => {
    await expect(applyTemplate(compare, given)).rejects.toThrow(cause);
  });

  test('a faulty schema is named by its input and template', async () => {
    const template = { name: 'late', inputs: { order: { type: 'String' } }, steps: [] };
    await expect(applyTemplate(template, { order: 'A' })).rejects.toThrow('The input "order" of the template "late"');
  });
});
