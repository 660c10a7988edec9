import { getEncoding } from 'encoding-sniffer/sniffer';

/** By its byte order mark, else by `charset`, else as UTF-8. Undefined where the bytes aren't that, since a guess may garble them. */
export function decodeText(bytes: Uint8Array, charset = 'utf-8'): string | undefined {
  try {
    const encoding = getEncoding(bytes.subarray(0, 3), {
      transportLayerEncodingLabel: charset,
      defaultEncoding: charset,
    });
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    // UTF-16 without its mark is valid UTF-8, with a zero beside each letter.
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}
