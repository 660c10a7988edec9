import type { Value } from '../../core/contracts/values.js';
import { asText, clip, type JsonObject } from '../../core/json.js';
import { kindOf } from '../../platform/media-types.js';
import { attachedText } from '../../runtime/attachment-prompt.js';
import { callLine, callListHandle } from './context/fold.js';
import { dataBlocksOf } from './context/segments.js';
import { notesHandle, type StepNotes } from './context/step-notes.js';
import type { ParsedCall } from './read-reply.js';
import { type Excerpt, pageOf, searchIn } from './read-result.js';
import type { TurnContext } from './turn-context.js';
import { saveResult } from './turn-input.js';
import type { CallResponse, RecordedCall } from './turn-record.js';

/** Tokens reserved for the fence and the note, so that a page fits a result's allowance without being cut again. */
const pageOverhead = 60;

/** Handles invalid calls and built-in tools within the turn. The rest are `pending`, for the workflow to run. */
export async function handleCalls(
  turn: TurnContext,
  calls: ParsedCall[],
  resultTokens: number,
): Promise<{ recorded: RecordedCall[]; pending: { tool: string; args: Value }[] }> {
  const recorded: RecordedCall[] = [];
  const pending: { tool: string; args: Value }[] = [];
  const pageTokens = Math.max(pageOverhead, resultTokens / calls.length - pageOverhead);
  for (const call of calls) {
    const served = 'problem' in call ? { note: call.problem } : await runBuiltIn(turn, call, pageTokens);
    if (!served && 'args' in call) pending.push({ tool: call.tool, args: await turn.task.save(call.args) });
    turn.state.calls += 1;
    recorded.push({ handle: `r${turn.state.calls}`, served });
  }
  return { recorded, pending };
}

async function runBuiltIn(
  turn: TurnContext,
  { tool, args }: { tool: string; args: JsonObject },
  pageTokens: number,
): Promise<CallResponse | undefined> {
  const { task, toolbox } = turn;
  switch (tool) {
    case toolbox.nameOf('read_result'): {
      const { note, text } = await readResult(turn, args, pageTokens);
      return { note, result: text === undefined ? undefined : await saveResult(task, text) };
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

async function readResult(turn: TurnContext, args: JsonObject, tokens: number): Promise<Excerpt> {
  const handle = asText(args.handle ?? '');
  const text = await textOf(turn, handle);
  if (text === undefined) {
    return { note: `No result has the handle "${clip(handle, 100)}". "${callListHandle}" lists those of your calls.` };
  }
  const offset = Math.max(0, Math.floor(Number(asText(args.offset ?? 0))) || 0);
  return args.search ? searchIn(text, asText(args.search), offset, tokens) : pageOf(text, offset, tokens);
}

async function textOf({ task, state, segments, transcript }: TurnContext, handle: string): Promise<string | undefined> {
  if (handle === callListHandle) return (await transcript.calls()).map(callLine).join('\n');
  if (handle === notesHandle && state.notes) return (await task.store.artifacts.get<StepNotes>(state.notes)).text;
  // Also one of an earlier turn, which the prompt only names.
  const file = task.attachments.find(({ id, mediaType }) => id === handle && kindOf(mediaType) === 'text');
  if (file) return attachedText(task, file);
  return dataBlocksOf(segments).find((block) => block.handle === handle)?.text ?? transcript.textOf(handle);
}
