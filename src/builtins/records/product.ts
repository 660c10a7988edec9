import { z } from 'zod';

export const productSchema = z.object({
  product: z.string(),
  source: z.string(),
  movedFrom: z.string().optional(),
  summary: z.string().optional(),
  features: z.array(z.object({ name: z.string(), value: z.string() })),
  cut: z.boolean().optional().describe('The source has more than was collected.'),
});

export const comparisonSchema = z.object({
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
export type Collected = z.infer<typeof collectedSchema>;
