import { accessSync, constants, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { z } from 'zod';
import { messageOf, YnuoError } from '../core/errors.js';
import { parseExactJson } from '../core/numerals.js';

/** A JSON file that an evaluation writes and a later one reads. */
export class SavedFile<Content> {
  constructor(
    readonly path: string,
    private readonly kind: { name: string; option: string; schema: z.ZodType<Content> },
  ) {}

  read(): Content {
    const { name, option, schema } = this.kind;
    if (!existsSync(this.path)) throw this.refusal(`does not exist. Make a ${name} with ${option}.`);
    const text = this.orRefuse('read', () => new TextDecoder().decode(readFileSync(this.path)));
    const checked = schema.safeParse(parseExactJson(text));
    if (checked.success) return checked.data;
    throw this.refusal(
      `is not a ${name} of this version of Ynuo. Name a file that ${option} wrote, or a new one to write.`,
    );
  }

  /** What the file holds so far. Refuses, before any run is paid for, a place that can't be written or holds something else. */
  prepare(): Content | undefined {
    this.orRefuse('written', () => {
      mkdirSync(dirname(this.path), { recursive: true });
      accessSync(dirname(this.path), constants.W_OK);
    });
    return existsSync(this.path) ? this.read() : undefined;
  }

  write(content: Content): void {
    const draft = `${this.path}.${process.pid}.tmp`;
    this.orRefuse('written', () => {
      writeFileSync(draft, `${JSON.stringify(content, null, 2)}\n`);
      renameSync(draft, this.path);
    });
  }

  private orRefuse<T>(verb: string, act: () => T): T {
    try {
      return act();
    } catch (error) {
      throw this.refusal(`cannot be ${verb}: ${messageOf(error)}.`);
    }
  }

  private refusal(problem: string): YnuoError {
    return new YnuoError('bad_file', `${this.path} ${problem}`);
  }
}
