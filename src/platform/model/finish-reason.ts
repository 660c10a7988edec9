import { clip } from '../../core/json.js';
import { ModelFailure } from './failure.js';
import type { WireReply } from './protocols/protocol.js';

const whole = /^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?|tool_calls?|tool_use|function_call)$/i;
const cutOff = /^(length|max_tokens|max_output_tokens|model_length|model_context_window_exceeded)$/i;
const filtered = /^(content_filter(ed)?|safety|sensitive|refusal|recitation|prohibited_content|guardrail_intervened)$/i;

/** Gives 'length' for any reply that reached a limit. Throws unless the reply is known to be that or whole. */
export function readFinishReason({ finishReason, refusal }: WireReply, label: string): string | null {
  if (refusal || filtered.test(finishReason ?? '')) {
    const why = clip(refusal, 400) || "the provider's content filter";
    throw new ModelFailure('model_refused', `${label} declined to answer (${why}). Reword the task.`);
  }
  // Some servers never give a reason, and their protocol's reader has then seen the reply's proper end.
  if (finishReason === null || whole.test(finishReason)) return finishReason;
  if (cutOff.test(finishReason)) return 'length';
  const message = `${label} ended its reply for the unknown reason "${clip(finishReason, 100)}", so the reply may not be whole. Try later, or add a fallback model.`;
  throw new ModelFailure('model_unavailable', message, 2);
}
