// `ynuo run --dry-run`. Its workers have a queue of their own, so that they take up no real task.
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { withOutput } from '../../client/task/result.js';
import { messageOf, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { TaskRequest, TaskResult } from '../../core/task.js';
import { checkRequest } from '../../define/plans/check-request.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { onOneQueue } from '../../rehearsal/agents.js';
import { connectToServe } from '../access/connect-to-serve.js';
import { describeEnding } from '../output/task.js';
import type { Config } from '../project/config.js';
import { runWithWorkers } from './run-with-workers.js';

const maxRequests = 10_000;

/** One request on each line. `shared` is what the command's flags say of all of them. */
export async function readRequests(file: string, shared: object): Promise<TaskRequest[]> {
  const refuse = (why: string): YnuoError => new YnuoError('invalid_request', `${file}${why}`);
  const bytes = await readFile(file).catch((error) => Promise.reject(refuse(` can't be read: ${messageOf(error)}`)));
  const { decodeText } = await import('../../platform/decode-text.js');
  const lines = decodeText(bytes)?.split(/\r\n?|\n/);
  if (!lines) throw refuse(' is not UTF-8. Save it in that encoding.');
  const requests = lines.flatMap((line, index) => {
    if (line.trim() === '') return [];
    try {
      const own: unknown = JSON.parse(line.trim());
      return checkRequest(isObject(own) ? { ...shared, ...own, id: undefined } : own);
    } catch (error) {
      throw refuse(`, line ${index + 1}: ${messageOf(error)} Write each request as JSON on one line.`);
    }
  });
  if (requests.length === 0 || requests.length > maxRequests)
    throw refuse(` has ${requests.length} requests. Give 1 to ${maxRequests}.`);
  return requests;
}

/** One after the other, so that it is plain which of them a cap stops. Returns the exit status. */
export async function dryRun(
  config: Config,
  requests: TaskRequest | TaskRequest[],
  { json, unmask }: { json?: boolean; unmask?: boolean },
): Promise<number> {
  const context = await connectToServe(config);
  const taskQueue = `ynuo-dry-run-${randomUUID()}`;
  const queues = new Map([[taskQueue, onOneQueue(config.agents)]]);
  const start = (request: TaskRequest) => context.ynuo.start({ ...request, dryRun: { batch: taskQueue }, taskQueue });
  return runWithWorkers(
    { context, config, queues, json, unmask, resumeOptions: ['--task-queue', taskQueue] },
    async (follow) => {
      if (!Array.isArray(requests)) return follow([await start(requests)]);
      const results: TaskResult[] = [];
      for (const [index, request] of requests.entries()) {
        const task = await start(request);
        const result = await withOutput(task, await task.result({ unmask }));
        results.push(result);
        const heading = oneLine(
          `Request ${index + 1} of ${requests.length}: ${request.goal ?? JSON.stringify(request.inputs ?? {})}`,
        );
        if (json) note(heading);
        else await print(`${heading}\n${describeEnding(result, { allEffects: true })}\n`);
      }
      const effects = results.flatMap((result) => result.effects);
      const totals = {
        requests: results.length,
        planned: effects.filter(({ status }) => status === 'planned').length,
        needsApproval: effects.filter(({ needsApproval }) => needsApproval).length,
        refused: effects.filter(({ status }) => status === 'refused').length,
        incomplete: results.filter(({ notRehearsed }) => notRehearsed?.length).length,
      };
      const summary = `Dry runs: ${totals.requests}, of which ${totals.incomplete} not rehearsed in full. Writes: ${totals.planned} planned, of which ${totals.needsApproval} need approval, and ${totals.refused} refused. Nothing was written.`;
      await (json ? printJson({ totals, results }) : print(summary));
      return results.every(({ status }) => status === 'done') ? 0 : 1;
    },
  );
}
