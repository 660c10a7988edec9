import type { Value } from '../../core/contracts/common.js';
import { asText, clip, type JsonObject } from '../../core/json.js';
import { kindOf } from '../../platform/media-types.js';
import { wellFormed } from '../../platform/model/messages.js';
import { headOf } from '../../platform/model/tokens.js';
import { attachedText } from '../../runtime/prompts/attachments.js';
import { callLine, callListHandle } from './context/exchange.js';
import { dataBlocksOf } from './context/segments.js';
import { notesHandle, type StepNotes } from './context/step-notes.js';
import type { ParsedCall } from './read-reply.js';
import type { TurnContext } from './turn-context.js';
import { type CallResponse, type RecordedCall, saveResult } from './turn-record.js';

interface Excerpt {
  note: string;
  text?: string;
}

const maxSearchChars = 200;
const maxMatches = 10;
const charsAround = 200;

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

function pageOf(text: string, offset: number, tokens: number): Excerpt {
  if (offset >= text.length) return { note: `The result has only ${text.length} characters.` };
  const page = headOf(text.slice(offset), tokens);
  const end = offset + page.length;
  const rest = end < text.length ? `The next page is at offset ${end}.` : 'That is the end.';
  return { note: `Characters ${offset} to ${end} of ${text.length}. ${rest}`, text: page };
}

/** The places that hold the phrase, in any case, each with its offset. */
function searchIn(text: string, phrase: string, offset: number, tokens: number): Excerpt {
  const literal = new RegExp(phrase.slice(0, maxSearchChars).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi');
  literal.lastIndex = offset;
  const places: string[] = [];
  let listed = '';
  for (let match = literal.exec(text); match; match = literal.exec(text)) {
    const end = literal.lastIndex + charsAround;
    places.push(`At ${match.index}: ${text.slice(Math.max(0, match.index - charsAround), end)}`);
    const longer = places.join('\n\n');
    if (places.length > maxMatches || (listed && headOf(longer, tokens) !== longer)) {
      return { note: `There are more matches from offset ${match.index}.`, text: wellFormed(listed) };
    }
    listed = longer;
  }
  if (!listed) return { note: 'No match. The search is for the exact text, so try one word.' };
  return { note: 'These are all the matches.', text: wellFormed(listed) };
}
