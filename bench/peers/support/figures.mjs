// Repeats, medians and the rows of the table.

export const titles = {
  ynuo: 'Ynuo',
  temporal: 'Bare Temporal',
  langgraph: 'LangGraph',
  'langgraph-code': 'LangGraph, code mode',
  'openai-agents': 'OpenAI Agents',
  dbos: 'DBOS',
};

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Measures the contenders in turn, in an order that flips each round. Gives a look-up of a figure's medians by name. */
export async function alternate({ names, repeats }, measure) {
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < repeats; round++) {
    for (const name of round % 2 ? names.toReversed() : names) samples[name].push(await measure(name));
  }
  return (figure) => Object.fromEntries(names.map((name) => [name, median(samples[name].map((run) => run[figure]))]));
}

const digits = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export const units = {
  count: (value) => value.toLocaleString('en-US'),
  rate: digits,
  share: (value) => `${digits(value * 100)}%`,
  ms: (value) => `${digits(value)} ms`,
  seconds: (ms) => `${digits(ms / 1_000)} s`,
  megabytes: (bytes) => `${digits(bytes / 1e6)} MB`,
};

export const atLeast = (bound, value) => ({ value, text: `at least ${bound}`, met: value >= bound });
export const atMost = (bound, value) => ({ value, text: `at most ${bound}`, met: value <= bound });
export const under = (bound, value, unit) => ({ value, text: `under ${unit(bound)}`, met: value < bound });

const line = (cells) => `| ${cells.join(' | ')} |`;
const columns = ['Job', 'Figure', ...Object.values(titles), 'Ratio', 'Target', 'Result'];

export const head = [line(columns), line(columns.map(() => '---'))].join('\n');

/** `ratio` is `[value, what it means]`. A ratio or target that lacks a contender's figure stays blank. */
export function row(job, { figure, values = {}, unit, ratio, target }) {
  const cells = Object.keys(titles).map((name) => (Number.isFinite(values[name]) ? unit(values[name]) : ''));
  const compared = Number.isFinite(ratio?.[0]) ? `${digits(ratio[0])} ${ratio[1]}` : '';
  const verdict = Number.isFinite(target?.value) ? (target.met ? 'met' : '**missed**') : '';
  return line([job, figure, ...cells, compared, target?.text ?? '', verdict]);
}
