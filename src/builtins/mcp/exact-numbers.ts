// The SDK reads messages with JSON.parse, which would round a long ID. So such numerals are quoted before it sees them.
import type { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { compareNumerals, losesDigits, quoteLongNumerals } from '../../core/numerals.js';

const newline = 0x0a;

/** Some servers print every fraction to 17 digits, as in 0.10000000000000001, which still names one number. */
function isLong(numeral: string): boolean {
  if (!losesDigits(numeral)) return false;
  return !numeral.includes('.') || compareNumerals(numeral, Number(numeral).toPrecision(17)) !== 0;
}

/** Only in results: the bounds in a tool's schema must stay numbers. */
function quoted(message: string): string {
  return message.includes('"structuredContent"') ? quoteLongNumerals(message, isLong) : message;
}

/** Passes chunks on as whole lines. Past `maxBytes` it passes them as they are, for the reader to refuse. */
function byLines(pass: (chunk: Buffer) => void, maxBytes: number): { write(chunk: Uint8Array): void; end(): void } {
  let held: Uint8Array[] = [];
  let bytes = 0;
  const end = (): void => {
    const lines = Buffer.concat(held).toString().split('\n');
    held = [];
    bytes = 0;
    pass(Buffer.from(lines.map(quoted).join('\n')));
  };
  const write = (chunk: Uint8Array): void => {
    const whole = chunk.lastIndexOf(newline) + 1;
    if (whole > 0) {
      held.push(chunk.subarray(0, whole));
      end();
    }
    held.push(chunk.subarray(whole));
    bytes += chunk.length - whole;
    if (bytes > maxBytes) end();
  };
  return { write, end };
}

/** The transport has no public hook before it parses. A test fails if this private one moves. */
export function keepDigitsOverStdio(transport: StdioClientTransport, maxBytes: number): void {
  const buffer = (transport as unknown as { _readBuffer?: { append(chunk: Buffer): void } })._readBuffer;
  if (buffer) buffer.append = byLines(buffer.append.bind(buffer), maxBytes).write;
}

export async function keepDigitsOverHttp(response: Response): Promise<Response> {
  const { status, statusText, headers, body } = response;
  if (status !== 200 || !body) return response;
  const init = { status, statusText, headers: [...headers] };
  if (!headers.get('content-type')?.includes('event-stream')) return new Response(quoted(await response.text()), init);
  let lines: ReturnType<typeof byLines>;
  const transform = new TransformStream<Uint8Array, Uint8Array>({
    start(controller) {
      lines = byLines((chunk) => controller.enqueue(chunk), Number.POSITIVE_INFINITY);
    },
    transform: (chunk) => lines.write(chunk),
    flush: () => lines.end(),
  });
  return new Response(body.pipeThrough(transform), init);
}
