import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { main, projectForTest, step } from './project.js';

const config = readFileSync(new URL('rules.config.ts', import.meta.url), 'utf8');
const refused = (remedy) => ({ code: 2, stderr: expect.stringMatching(remedy) });

function payingProject(text = config) {
  const project = projectForTest();
  project.write('ynuo.config.ts', text);
  project.write('pay.json', { steps: [step('pay', 'pay', { invoice: 'INV-1' })] });
  return project;
}

test("run in another folder than the config's store makes no new store to pay from", async () => {
  const { ynuo, folder, calls, has } = payingProject();
  expect((await ynuo('run', '--plan', 'pay.json')).code).toBe(0);
  mkdirSync(join(folder, 'sub'));
  const words = [main, 'run', '--config', '../ynuo.config.ts', '--plan', '../pay.json'];
  const again = await promisify(execFile)(process.execPath, words, { cwd: join(folder, 'sub') }).catch(
    (error) => error,
  );
  expect(again).toMatchObject(refused(/config's folder has a store.*Run it in/));
  expect([calls(), has('sub/calls.log'), has('sub/.ynuo')]).toEqual([['pay INV-1'], false, false]);
});

test("run beside workers of another store doesn't go round their keys or their halts", async () => {
  const served = payingProject();
  await served.start('worker').says(/Ready/);
  const [keyed, plain] = [payingProject(), payingProject(config.replace(/^ {2}(once|caps):.*\n/gm, ''))];
  const pay = ({ ynuo }) => ynuo('run', '--plan', 'pay.json');
  expect(await Promise.all([pay(keyed), pay(plain)])).toMatchObject([
    refused(/another store.*ynuo start/),
    { code: 0 },
  ]);

  await served.ynuo('halt', '--tool', 'pay', '--reason', 'Incident');
  expect(await pay(plain)).toMatchObject(refused(/another store/));
  expect([keyed.has('calls.log'), plain.calls()]).toEqual([false, ['pay INV-1']]);
});
