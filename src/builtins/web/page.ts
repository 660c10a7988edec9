import { z } from 'zod';
import { maxRedirects } from '../../platform/web/request.js';

export const webLimits = {
  /** After decompression. */
  bytes: 5_000_000,
  redirects: maxRedirects,
  elements: 100_000,
  depth: 512,
  records: 50,
  columns: 40,
  cellChars: 500,
  textChars: 20_000,
} as const;

const recordSchema = z.object({
  kind: z
    .enum(['row', 'definition', 'item', 'link', 'paragraph'])
    .describe('A table row, a name with its value, a list item, an item that is only a link, or a paragraph.'),
  section: z.string().optional().describe('The heading or caption above it.'),
  columns: z.array(z.string()).optional().describe("The headers of a row's cells."),
  cells: z.array(z.string()),
});

export const pageSchema = z.object({
  url: z.string().describe('Where the page was read, after redirects.'),
  movedFrom: z.string().optional().describe('The address that was asked for, if the page is gone from there.'),
  title: z.string(),
  heading: z.string().describe("The page's main heading."),
  summary: z.string().describe('Its description, or its first sentences.'),
  text: z.string(),
  textCut: z.boolean(),
  records: z.array(recordSchema),
  recordsCut: z.boolean().describe(`The page has more than ${webLimits.records} records.`),
});

export type PageRecord = z.infer<typeof recordSchema>;
export type Page = z.infer<typeof pageSchema>;

/** One line of visible text: no control characters, direction overrides or runs of whitespace. */
export function cleanLine(text: string): string {
  return text
    .replace(/[\u00AD\u200B\u202A-\u202E\u2066-\u2069\uFEFF]/g, '')
    .replace(/[\s\p{Cc}]{2,}|[^\S ]|\p{Cc}/gu, ' ')
    .trim();
}

/** The parts of a title such as "Pricing | Acme". */
export function titleParts(title: string): string[] {
  return title.split(/ [-|–—·•»] |: | ?\| ?/).filter(Boolean);
}

export function isPlanName(text: string): boolean {
  return /^(free|hobby|basic|starter|personal|standard|plus|pro|professional|team|business|premium|enterprise)( plan)?$/i.test(
    text,
  );
}
