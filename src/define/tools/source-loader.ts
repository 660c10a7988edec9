import { messageOf, YnuoError } from '../../core/errors.js';
import { describeValue, quote } from '../../core/suggest.js';
import { callUser } from '../../platform/user-code.js';
import type { Tool, ToolSource } from './tool.js';

/** A source that may be down when a worker starts. It tells what its configuration says of the tools that it would give. */
export interface RemoteSource extends ToolSource {
  /** How long anything waits for it to load. The loading goes on after that. */
  startTimeout: number;
  /** The tools that its configuration names. */
  named: string[];
  /** The local tools that its configuration gives as fallbacks. */
  fallbacks: Tool[];
  /** Nothing where it can't have a tool of this name. */
  optionsFor(name: string): Partial<Tool> | undefined;
}

/** A source may have a server to install and start. */
const loadTimeout = 120_000;
const retryDelays = { first: 2_000, longest: 30_000 };

/** Loads one source, and keeps trying a remote one that is down. */
export class SourceLoader {
  tools: Tool[] = [];
  /** Why its tools are not known yet. */
  outage?: string;
  /** How long the latest try took to fail. */
  timeToFail = 0;
  /** Called when the tools come late. It throws to refuse them. */
  onRecovery = (): void => {};
  private attempt?: { began: number; ended: Promise<void> };
  private timer?: NodeJS.Timeout;
  private delay = retryDelays.first;
  private isOpen = false;
  private isStopped = false;

  constructor(readonly source: ToolSource | RemoteSource) {}

  /** With `allowUnavailable`, a remote source that is down sets `outage` and does not throw. */
  async start(allowUnavailable: boolean): Promise<void> {
    const { source } = this;
    const loading = this.load();
    if (!allowUnavailable || !('startTimeout' in source)) {
      this.tools = await loading;
      return;
    }
    this.outage = `The MCP server ${quote(source.name)} is unavailable: it has not answered yet.`;
    const ended = this.track(loading);
    await within(source.startTimeout, [ended, loading]).catch((error) => {
      if (error.code !== 'mcp_unavailable') throw error;
    });
    await within(0, [ended]);
  }

  /** Tries now, unless a try is under way. Waits for no try longer than `patience` from its start. */
  async retry(patience: number, signal?: AbortSignal): Promise<void> {
    const wait = async (): Promise<void> => {
      if (this.attempt) await within(this.attempt.began + patience - Date.now(), [this.attempt.ended], signal);
    };
    // One that is under way may have begun just before the server came back.
    await wait();
    if (this.outage === undefined || this.attempt || this.isStopped) return;
    void this.track(this.release().then(() => (this.isStopped ? [] : this.load())));
    await wait();
  }

  async close(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.release();
  }

  private track(loading: Promise<Tool[]>): Promise<void> {
    clearTimeout(this.timer);
    const began = Date.now();
    const ended = loading
      .then((tools) => {
        if (this.isStopped) return;
        this.tools = tools;
        this.outage = undefined;
        this.onRecovery();
      })
      .catch((error) => {
        const preface =
          error.code === 'mcp_unavailable' ? '' : `The tools of ${quote(this.source.name)} are unavailable. `;
        this.tools = [];
        this.outage = preface + messageOf(error);
        this.timeToFail = Date.now() - began;
        if (!this.isStopped) this.timer = setTimeout(() => void this.retry(0), this.delay).unref();
        this.delay = Math.min(2 * this.delay, retryDelays.longest);
      })
      .finally(() => {
        this.attempt = undefined;
      });
    this.attempt = { began, ended };
    return ended;
  }

  private async load(): Promise<Tool[]> {
    const { source } = this;
    this.isOpen = true;
    const load = async (): Promise<Tool[]> => {
      const tools = await source.load();
      if (Array.isArray(tools)) return tools;
      throw new Error(`It returned ${describeValue(tools)}, and must return a list of tools.`);
    };
    const name = `the "load" function of the tool source ${quote(String(source.name))}`;
    return callUser(name, load, { timeout: loadTimeout }).catch((error: YnuoError) => {
      // A built-in source's own error has a code, and names the source. It may come from another copy of Ynuo.
      throw error.cause instanceof Error && error.cause.name === 'YnuoError' ? asOwn(error.cause as YnuoError) : error;
    });
  }

  /** Once for each load, a failed one too. One source that fails to close must not keep the others open. */
  private async release(): Promise<void> {
    if (!this.isOpen) return;
    this.isOpen = false;
    await callUser('the "close" function of a tool source', () => this.source.close()).catch(() => {});
  }
}

function asOwn(error: YnuoError): YnuoError {
  return new YnuoError(error.code, error.message, { cause: error.cause });
}

/** Waits for the first of the promises, the time or the signal. */
async function within(time: number, promises: Promise<unknown>[], signal?: AbortSignal): Promise<void> {
  let stop = (): void => {};
  const stopped = new Promise<void>((resolve) => {
    stop = resolve;
  });
  const timer = setTimeout(stop, Math.max(time, 0));
  signal?.addEventListener('abort', stop);
  try {
    await Promise.race([...promises, stopped]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
}
