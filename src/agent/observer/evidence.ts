import { asText, clip, type Json } from '../../core/json.js';
import { countTokens } from '../../platform/model/tokens.js';
import type { Section } from '../../runtime/prompts/fit-prompt.js';
import type { TaskContext } from '../../runtime/task-context.js';

type Evidence = { tool: string; args: Json; output: Json };

interface Passage {
  call: number;
  text: string;
  terms: string[];
}

// A passage runs on to the end of a figure or word, so that none is split.
const passagePattern = /[\s\S]{1,400}[\w.,]{0,30}/gu;
// Chinese has no spaces, so each pair of neighbouring characters is a term.
const termPattern = /(?=(\p{Script=Han}{2}))\p{Script=Han}|\d[\d,.]{0,30}\d|\d|(?:(?!\p{Script=Han})\p{L}){3,40}/gu;

/** The successful calls of the task at `path` and of its sub-agents. */
export async function evidenceUnder(task: TaskContext, path: string): Promise<Evidence[]> {
  const entries = await task.store.ledger.list(task.record.root, path, ['read', 'write']);
  const evidence: Evidence[] = [];
  for (const { tool, args, output, state, reason } of entries) {
    if (state !== 'done' || reason) continue;
    evidence.push({ tool, args: await task.load(args), output: output ? await task.load(output) : null });
  }
  return evidence;
}

/** All the evidence where it fits, and otherwise the passages that bear most on `claims`. */
export function evidenceSection(evidence: Evidence[], claims: string): Section {
  const lines = evidence.map(({ tool, args, output }) => `${tool} ${asText(args)} returned: ${asText(output)}`);
  return {
    title: 'Evidence',
    value: lines.join('\n') || 'No tool was called.',
    data: true,
    shorten: (tokens) => bestPassages(evidence, claims, tokens),
  };
}

function bestPassages(evidence: Evidence[], claims: string, tokens: number): string {
  const wanted = new Set(termsOf(claims));
  const passages: Passage[] = evidence.flatMap(({ args, output }, call) =>
    (`${asText(args)} returned: ${asText(output)}`.match(passagePattern) ?? []).map((text) => ({
      call,
      text,
      terms: [...new Set(termsOf(text))].filter((term) => wanted.has(term)),
    })),
  );
  const frequency = new Map<string, number>();
  for (const { terms } of passages) for (const term of terms) frequency.set(term, (frequency.get(term) ?? 0) + 1);
  // A term counts for more the fewer passages have it.
  const ranked = passages
    .map((passage, index) => ({
      ...passage,
      index,
      score: passage.terms.reduce((sum, term) => sum + 1 / (frequency.get(term) ?? 1), 0),
    }))
    .sort((a, b) => b.score - a.score);

  const heading = '(Only the passages nearest to the result are shown.)';
  const chosen: { index: number; line: string }[] = [];
  let room = tokens - countTokens(heading);
  for (const { call, text, index } of ranked) {
    const { tool, args } = evidence[call] as Evidence;
    const line = `${tool} ${clip(asText(args), 80)}: …${text}…`;
    room -= countTokens(line) + 1;
    if (room < 0) break;
    chosen.push({ index, line });
  }
  return [heading, ...chosen.sort((a, b) => a.index - b.index).map(({ line }) => line)].join('\n');
}

function termsOf(text: string): string[] {
  return Array.from(text.toLowerCase().matchAll(termPattern), ([term, pair]) => pair ?? term.replaceAll(',', ''));
}
