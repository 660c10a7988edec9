// All output passes through here, so that text from a task cannot send control codes to the terminal.
import { Writable } from 'node:stream';
import { oneLine, stripControls, toJson } from './text.js';

const writeOut = process.stdout.write.bind(process.stdout);
const writeError = process.stderr.write.bind(process.stderr);
let hasStatusLine = false;

function asLines(text: string): string {
  return text.endsWith('\n') ? text : `${text}\n`;
}

/** Keeps standard output for results: what a config or a tool logs there goes to standard error. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write = ((...parameters: Parameters<typeof writeError>) => {
    setStatusLine('');
    return writeError(...parameters);
  }) as typeof writeError;
  // A reader such as `head` may close the pipe early.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
}

/** Standard output for a protocol, whose bytes must pass unchanged. */
export function rawStdout(): Writable {
  return new Writable({ write: (chunk, _encoding, done) => void writeOut(chunk, () => done()) });
}

/** Writes to standard output without adding a line break, and resolves once the text is flushed. */
export function printPart(text: string): Promise<void> {
  setStatusLine('');
  return new Promise((resolve) => writeOut(stripControls(text), () => resolve()));
}

/** A result, on standard output. */
export function print(text: string): Promise<void> {
  return printPart(asLines(text));
}

export function printJson(value: unknown): Promise<void> {
  return print(toJson(value, process.stdout.isTTY ? 2 : undefined));
}

/** Progress or advice, on standard error. */
export function note(text: string): void {
  setStatusLine('');
  writeError(stripControls(asLines(text)));
}

/** On a terminal, one line below the rest that the next output replaces. */
export function setStatusLine(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb' || (!text && !hasStatusLine)) return;
  hasStatusLine = text !== '';
  // Wrapping is off while it is written, so that it stays one row at any width.
  writeError(text ? `\r\x1b[K\x1b[?7l${oneLine(text)}\x1b[?7h` : '\r\x1b[K');
}

/** Erases the cursor's row on standard output, and that many above it. */
export function eraseRows(above: number): void {
  writeOut(`\r${above > 0 ? `\x1b[${above}A` : ''}\x1b[J`);
}

/** Ends the process once a slow reader has taken all of the output. */
export async function exit(status?: number): Promise<never> {
  setStatusLine('');
  await Promise.all([writeOut, writeError].map((write) => new Promise((resolve) => write('', resolve))));
  return process.exit(status ?? process.exitCode);
}
