import type { Json } from '../json.js';

/** A small value itself, or the reference of the artifact that holds a large one. */
export type Value = { inline: Json } | { ref: string; bytes: number };

/** The results that an activity may need. One that is missing from `values` is in an archive, or was never made. */
export interface Scope {
  /** Keyed by `resultKey`. */
  values: Record<string, Value>;
  archives?: string[];
  /** For a `forEach` step within a group: the number of its first item in this round. */
  firstItem?: number;
}

export function resultKey(stepId: string, item?: number): string {
  return item === undefined ? `steps.${stepId}` : `steps.${stepId}[${item}]`;
}

/** A text that only the holder of one private key can read. Both fields are base64. */
export interface Sealed {
  senderKey: string;
  data: string;
}
