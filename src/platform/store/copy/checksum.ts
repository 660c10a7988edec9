import { createHash } from 'node:crypto';

/** Text and blobs are bytes, so that nothing is decoded on the way. */
export type Cell = Uint8Array | number | null;

export function hashBytes(bytes: Uint8Array | string): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** Of a table's rows, in any order. */
export class Checksum {
  rows = 0;
  private sum = 0n;

  /** A text or blob is given as its `hashBytes`. */
  add(row: (string | number | null)[]): void {
    this.rows += 1;
    this.sum += BigInt(`0x${hashBytes(JSON.stringify(row))}`);
  }

  equals(other: Checksum): boolean {
    return this.rows === other.rows && this.sum === other.sum;
  }
}
