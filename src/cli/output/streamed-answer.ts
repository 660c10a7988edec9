import stringWidth from 'string-width';
import { eraseRows, note, print, printPart } from '../../platform/terminal/output.js';
import { stripControls } from '../../platform/terminal/text.js';

/** The final answer on a terminal while a model writes it. It is a draft until the task has ended with it. */
export class StreamedAnswer {
  private shown = '';

  get isShowing(): boolean {
    return this.shown !== '';
  }

  append(text: string): void {
    const part = stripControls(this.shown ? text : text.trimStart());
    this.shown += part;
    void printPart(part);
  }

  /** Erases the draft, or says that it is withdrawn if its start has scrolled off the screen. */
  withdraw(): void {
    if (!this.shown) return;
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
    if (draft && text.trim() === draft) {
      if (!this.shown.endsWith('\n')) await print('');
      this.shown = '';
      return;
    }
    this.withdraw();
    await print(text);
  }
}
