import { expect, onTestFinished, test } from 'vitest';
import { answering, connect, served, servedProject } from './support.js';

test('a desktop assistant runs templates on stdio, is asked their questions, and gets nothing but protocol', async () => {
  const project = servedProject();
  onTestFinished(project.remove);
  const args = ['--cwd', project.folder, ...served, '--principal', 'ann', '--context', 'team=blue'];
  const { client, call, seen } = await connect('sdk 1', { args, onForm: answering });

  const listed = await client.listTools();
  expect(listed.tools.map(({ name }) => name)).toEqual(expect.arrayContaining(['desk', 'desk_pay', 'get_task']));
  expect(JSON.stringify(listed)).not.toContain('back door');
  expect(await call('desk_whoami')).toMatchObject({
    status: 'done',
    output: { principal: { id: 'ann' }, team: 'blue' },
  });
  expect(await call('desk_ask')).toMatchObject({ status: 'done', output: 'Unter den Linden, Berlin' });
  expect(seen.errors).toEqual([]);
  expect(seen.stderr).toMatch(/the config says hello.*a program says hello/s);
});
