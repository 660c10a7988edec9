// SQLite has one writer, and waits for the disk at each commit. Changes that are ready together share that wait.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Work } from './dialect.js';
import { isOutage } from './outage.js';

export type Transact = <T>(work: Work<T>, durable: boolean) => Promise<T>;

interface Member {
  work: Work<unknown>;
  durable: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

export class GroupCommit {
  private members: Member[] = [];
  private lastKey?: string;

  constructor(private readonly transact: Transact) {}

  /** Resolves once the work is committed. It may run twice, so it must change nothing but the database. */
  add<T>(key: string, work: Work<T>, durable: boolean): Promise<T> {
    const isAlone = key === (this.lastKey ?? key);
    this.lastKey = key;
    return new Promise((resolve, reject) => {
      if (this.members.push({ work, durable, resolve, reject }) > 1) return;
      // Where only one task is at work, nobody would join it.
      if (isAlone) this.commit(this.members.splice(0));
      else void nextTurn().then(() => this.commit(this.members.splice(0)));
    });
  }

  private commit(members: Member[]): void {
    const runAll: Work<unknown[]> = async (transaction) => {
      const results = [];
      for (const { work } of members) results.push(await work(transaction));
      return results;
    };
    this.transact(
      runAll,
      members.some(({ durable }) => durable),
    ).then(
      (results) => {
        for (const [index, { resolve }] of members.entries()) resolve(results[index]);
      },
      (error) => {
        for (const member of members) {
          // One member's fault must not fail the others.
          if (members.length > 1 && !isOutage(error)) this.commit([member]);
          else member.reject(error);
        }
      },
    );
  }
}
