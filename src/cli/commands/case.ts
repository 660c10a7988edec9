import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { stringify } from 'yaml';
import { messageOf, YnuoError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { closeAgents } from '../../define/agents/load-agent.js';
import { caseFromTask, findEndedTask } from '../../eval/case-from-task.js';
import { loadCases } from '../../eval/load-cases.js';
import { note, print } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { loadForRehearsal } from '../../rehearsal/agents.js';
import { setting } from '../../server/settings.js';
import { requireStore } from '../access/store.js';
import { type ConfigOption, loadConfig } from '../project/config.js';

export default async function writeCase(taskId: string, options: ConfigOption & { out?: string }): Promise<void> {
  const { out } = options;
  if (out !== undefined && existsSync(out))
    throw new YnuoError('bad_file', `${out} exists already. Remove it, or give --out another name.`);
  const agents = await loadForRehearsal((await loadConfig(options)).agents);
  try {
    const store = await requireStore();
    const task = await findEndedTask(store, taskId, setting('TEMPORAL_NAMESPACE') ?? 'default');
    const { testCase, gaps } = await caseFromTask(store, task, agents);
    const text = format(testCase, out ?? '');
    if (out === undefined) await print(text);
    else save(out, text);
    for (const gap of gaps) note(oneLine(gap));
    if (out === undefined) return;
    await loadCases([out], agents).then(
      () => note(`Wrote ${out}. Run it with \`ynuo eval ${out}\`.`),
      (error) => note(`Wrote ${out}, which needs an edit. ${messageOf(error)}`),
    );
  } finally {
    await closeAgents(agents);
  }
}

function format(testCase: JsonObject, file: string): string {
  if (/\.(jsonl|ndjson)$/i.test(file)) return JSON.stringify(testCase);
  if (/\.jsonc?$/i.test(file)) return JSON.stringify([testCase], null, 2);
  // Quotes keep a text such as "no" or "0012" a text, whatever reads it.
  const style = { lineWidth: 0, defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: 'PLAIN' } as const;
  return stringify([testCase], { ...style, aliasDuplicateObjects: false }).trimEnd();
}

function save(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${text}\n`, { flag: 'wx' });
  } catch (error) {
    throw new YnuoError('bad_file', `${file} cannot be written: ${messageOf(error)}. Give --out another place.`);
  }
}
