import { randomInt } from 'node:crypto';
import { hasCode } from '../../core/errors.js';
import { type ModelConfig, windowOf } from '../../platform/model/config.js';
import type { ModelRequest, Reply } from '../../platform/model/messages.js';
import { countTokens } from '../../platform/model/tokens.js';
import { Truncated } from '../../platform/model/truncation.js';
import { counted, failed, type Outcome, ok, warning } from './finding.js';

/** Past the 4,096 tokens at which local servers truncate by default, and still a cent or two at most providers. */
const smallPrompt = 6_000;
/** Leaves room for the reply, and for a tokenizer that counts differently. */
const shareOfWindow = 0.7;
const filler = 'Another ordinary afternoon passed at the warehouse, and nothing important happened there.\n';

/** Sends a long prompt with a code at its start, middle and end. A server that truncates it loses one. */
export async function checkWindow(
  config: ModelConfig,
  full: boolean,
  ask: (request: ModelRequest) => Promise<Reply>,
): Promise<Outcome> {
  const window = windowOf(config);
  const size = Math.min(full ? window : smallPrompt, Math.floor(window * shareOfWindow));
  const codes = [1, 2, 3].map(() => String(randomInt(100_000, 1_000_000)));
  const padding = filler.repeat(Math.floor(size / countTokens(filler) / 2));
  const text = codes.map((code) => `One of the three codes is ${code}.\n`).join(padding);
  const content = `Read this diary, and note each code.\n\n${text}\nReply with the three codes, and nothing else.`;

  const prompt = `a prompt of about ${counted(size, 'token')}`;
  const stated = `${counted(window, 'token')}${config.window === undefined ? ', by default' : ''}`;
  const remedy = `Its window is taken to be ${stated}. Set the model's window to the true size, or enlarge the server's context: for Ollama, set OLLAMA_CONTEXT_LENGTH.`;
  let reply: Reply;
  try {
    reply = await ask({ messages: [{ role: 'user', content }] });
  } catch (error) {
    if (hasCode(error, 'context_too_long')) return failed(`It refused ${prompt} as too long. ${remedy}`);
    if (error instanceof Truncated)
      return failed(`It counted ${counted(error.counted, 'token')} in ${prompt}, so its server truncates. ${remedy}`);
    throw error;
  }

  const recalled = codes.filter((code) => reply.text.includes(code)).length;
  if (reply.warnings?.miscounted) {
    const count = `It counted ${counted(reply.usage.input, 'token')} in ${prompt}`;
    if (recalled < codes.length) return failed(`${count} and missed a part of it, so its server truncates. ${remedy}`);
    return warning(`${count}, though it seems to have read it all. Budgets will count too little. ${remedy}`);
  }
  if (recalled < codes.length)
    return warning(`It repeated ${recalled} of 3 codes from ${prompt}, so its server may truncate. ${remedy}`);
  const rest = size < Math.floor(window * shareOfWindow) ? ', which --full-window tries' : '';
  return ok(`It read all of ${prompt}. Its window is taken to be ${stated}${rest}.`);
}
