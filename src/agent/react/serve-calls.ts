import type { Value } from '../../core/contracts/values.js';
import { asText, clip, type JsonObject } from '../../core/json.js';
import { callLine, callListHandle } from './context/fold.js';
import { materialsOf } from './context/segments.js';
import type { ReadCall } from './read-reply.js';
import { type Excerpt, pageOf, searchIn } from './read-result.js';
import type { Desk } from './turn-context.js';
import { type Heard, type RecordedCall, resultOf } from './turns.js';

/** Left of a result's allowance for the fence and the note, so that a page is not cut in its turn. */
const pageOverhead = 60;

/** Deals with faulty calls and built-in tools here, and leaves the others for the workflow. */
export async function serveCalls(
  desk: Desk,
  calls: ReadCall[],
  resultTokens: number,
): Promise<{ recorded: RecordedCall[]; pending: { tool: string; args: Value }[] }> {
  const recorded: RecordedCall[] = [];
  const pending: { tool: string; args: Value }[] = [];
  const pageTokens = Math.max(pageOverhead, resultTokens / calls.length - pageOverhead);
  for (const call of calls) {
    const served = 'problem' in call ? { note: call.problem } : await serveBuiltIn(desk, call, pageTokens);
    if (!served && 'args' in call) pending.push({ tool: call.tool, args: await desk.task.save(call.args) });
    desk.state.calls += 1;
    recorded.push({ handle: `r${desk.state.calls}`, served });
  }
  return { recorded, pending };
}

async function serveBuiltIn(
  desk: Desk,
  { tool, args }: { tool: string; args: JsonObject },
  pageTokens: number,
): Promise<Heard | undefined> {
  const { task, toolbox } = desk;
  switch (tool) {
    case toolbox.nameOf('read_result'): {
      const { note, text } = await readResult(desk, args, pageTokens);
      return { note, result: text === undefined ? undefined : await resultOf(task, text) };
    }
    case toolbox.nameOf('find_tools'): {
      const names = (await toolbox.find(asText(args.query ?? ''))).map(({ name }) => name);
      return { note: names.length > 0 ? `You can now call: ${names.join(', ')}.` : 'No further tool matches.' };
    }
    case toolbox.nameOf('give_up'):
      return { note: 'Not done, because you made other calls with it. Send it alone if you still mean it.' };
    default:
      return undefined;
  }
}

async function readResult(desk: Desk, args: JsonObject, tokens: number): Promise<Excerpt> {
  const handle = asText(args.handle ?? '');
  const text = await textOf(desk, handle);
  if (text === undefined) {
    return { note: `No result has the handle "${clip(handle, 100)}". "${callListHandle}" lists those of your calls.` };
  }
  const offset = Math.max(0, Math.floor(Number(asText(args.offset ?? 0))) || 0);
  return args.search ? searchIn(text, asText(args.search), offset, tokens) : pageOf(text, offset, tokens);
}

async function textOf({ segments, transcript }: Desk, handle: string): Promise<string | undefined> {
  if (handle === callListHandle) return (await transcript.calls()).map(callLine).join('\n');
  return materialsOf(segments).find((material) => material.handle === handle)?.text ?? transcript.textOf(handle);
}
