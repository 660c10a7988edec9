import { z } from 'zod';
import { ToolError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { defineTool } from '../../define/tools/define-tool.js';
import { cleanLine, type Page, pageSchema, titleParts } from '../web/page.js';
import { findingsOfPage, findingsOfRecord, mergeFindings } from './features.js';

export const productSchema = z.object({
  product: z.string(),
  source: z.string(),
  movedFrom: z.string().optional(),
  summary: z.string().optional(),
  features: z.array(z.object({ name: z.string(), value: z.string() })),
  cut: z.boolean().optional().describe('The source has more than was collected.'),
});

const comparisonSchema = z.object({
  products: z.array(productSchema),
  missing: z.array(z.string()).describe('The sources that could not be read.'),
});

export const collectedSchema = z
  .array(z.record(z.string(), z.unknown()).nullable())
  .min(1)
  .max(200)
  .describe("Whole results of web_collect, or another tool's records. null stands for a source that failed.");

export type Product = z.infer<typeof productSchema>;
export type Feature = Product['features'][number];
export type Comparison = z.infer<typeof comparisonSchema>;
type Collected = z.infer<typeof collectedSchema>;

/** A product, with the names that it could go by, best first. */
type Draft = Omit<Product, 'product'> & { names: string[] };

const genericTitle =
  /^((home( ?page)?|welcome|overview|products?|features?|pricing|plans?|prices?|compare|tech(nical)?|spec(ification)?s|about( us)?|index|and|&) ?)+$/i;

export const cleanRecords = defineTool({
  name: 'clean_records',
  description: 'Puts collected pages or records into one schema: product, source, and features as names and values.',
  useWhen: 'Several pages have been collected and are to be compared.',
  notFor: 'Bare addresses. It fetches nothing.',
  domain: 'records',
  input: z.object({
    pages: collectedSchema,
    sources: z.array(z.string()).optional().describe('What was asked for, in the same order, to name what failed.'),
  }),
  output: comparisonSchema,
  effect: 'read',
  run: ({ pages, sources }) => clean(pages, sources),
});

export function clean(pages: Collected, sources: string[] = []): Comparison {
  const drafts = new Map<string, Draft>();
  const missing = new Set<string>();
  for (const [index, collected] of pages.entries()) {
    const source = sources[index] ?? `source ${index + 1}`;
    if (collected === null) missing.add(source);
    else {
      const page = pageSchema.safeParse(collected);
      const draft = page.success ? fromPage(page.data) : fromRecord(collected, source);
      const key = JSON.stringify([draft.source, draft.names[0]]);
      const features = mergeFindings([...(drafts.get(key)?.features ?? []), ...draft.features]);
      drafts.set(key, { ...drafts.get(key), ...draft, features });
    }
  }
  if (drafts.size === 0) {
    const list = clip([...missing].join(', '), 1000);
    throw new ToolError(`None of the sources could be read (${list}), so there is nothing to compare.`, {
      retryable: false,
    });
  }
  return { products: withUniqueNames([...drafts.values()]), missing: [...missing] };
}

function fromPage(page: Page): Draft {
  const { url, heading, title, summary, movedFrom, recordsCut } = page;
  // A heading that the title doesn't repeat is often a slogan.
  const names = [title.includes(heading) ? heading : '', titleParts(title).find(isSpecific) ?? '', heading];
  return {
    names: [...names.filter(isSpecific), url.replace(/^https?:\/\//, '')],
    source: url,
    ...(movedFrom && { movedFrom }),
    ...(summary && { summary }),
    features: mergeFindings(findingsOfPage(page)),
    ...(recordsCut && { cut: true }),
  };
}

function isSpecific(name: string): boolean {
  return name !== '' && !genericTitle.test(name);
}

function fromRecord(record: Record<string, unknown>, asked: string): Draft {
  const firstText = (...keys: string[]): string | undefined => keys.find((key) => typeof record[key] === 'string');
  const nameField = firstText('product', 'name', 'title');
  const sourceField = firstText('source', 'url');
  const rest = Object.entries(record).filter(([key]) => key !== nameField && key !== sourceField);
  return {
    names: [nameField ? String(record[nameField]) : asked],
    source: sourceField ? String(record[sourceField]) : asked,
    features: mergeFindings(findingsOfRecord(Object.fromEntries(rest))),
  };
}

/** Pages of one site may share a title, and two columns must not share a name. */
function withUniqueNames(drafts: Draft[]): Product[] {
  return drafts.map((draft) => {
    const { names, ...rest } = draft;
    const own = names.find((name) => drafts.every((other) => other === draft || !other.names.includes(name)));
    return { product: clip(cleanLine(own ?? `${names[0]} (${draft.source})`), 80), ...rest };
  });
}
