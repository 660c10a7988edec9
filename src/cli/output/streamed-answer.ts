import { createRequire } from 'node:module';
import type { WatchedPart } from '../../client/index.js';
import { eraseRows, note, print, printPart } from '../../platform/terminal/output.js';
import { stripControls } from '../../platform/terminal/text.js';

/**
 * The final answer on a terminal while a model writes it. It is a draft until the task has ended with it. Output to a
 * pipe cannot be erased, so the pieces are asked for only on a terminal.
 */
export class StreamedAnswer {
  private shown = '';

  get isShowing(): boolean {
    return this.shown !== '';
  }

  /** Takes a part of the task's stream. Only the pieces of the answer and their resets count. */
  add(part: WatchedPart): void {
    if (part.type === 'text_reset') this.withdraw();
    if (part.type !== 'text') return;
    const text = stripControls(this.shown ? part.text : part.text.trimStart());
    this.shown += text;
    void printPart(text);
  }

  /** Erases the draft, or says that it is withdrawn if its start has scrolled off the screen. */
  withdraw(): void {
    if (!this.shown) return;
    // Its tables take a while to load, and most runs withdraw nothing.
    const { default: stringWidth }: typeof import('string-width') = createRequire(import.meta.url)('string-width');
    const { columns, rows } = process.stdout;
    const heightOf = (line: string): number => Math.ceil(stringWidth(line.replaceAll('\t', '        ')) / columns) || 1;
    const height = this.shown.split('\n').reduce((sum, line) => sum + heightOf(line), 0);
    if (height <= rows) eraseRows(height - 1);
    else note('\n(The draft above is withdrawn.)');
    this.shown = '';
  }

  /** Leaves exactly this text on the screen. */
  async finish(answer: string): Promise<void> {
    const text = stripControls(answer);
    const draft = this.shown.trimEnd();
    if (draft && text.replace(/^\s*\n/, '').trimEnd() === draft) {
      if (!this.shown.endsWith('\n')) await print('');
      this.shown = '';
      return;
    }
    this.withdraw();
    await print(text);
  }
}
