// Runs a guide's code as it is printed. A guide's test fails unless it has taken every block of the page.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { format } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';
import { serve, temporalAddress } from '../support/harness.js';
import { codeBlocks, root, runCommand } from '../support/manual.js';
import { startTemporal } from '../support/temporal-server.js';

/** For guides that name their tasks, or that list all tasks, which would meet other tests' on the shared server. */
export function useOwnServer() {
  const server = { address: '', stop: async () => {} };
  beforeAll(async () => void Object.assign(server, await startTemporal()));
  afterAll(() => server.stop());
  return server;
}

/** Inside the package, where 'ynuo' and 'zod' resolve, and in a folder that git ignores. */
export function scratchFolder() {
  mkdirSync(join(root, '.ynuo'), { recursive: true });
  const folder = mkdtempSync(join(root, '.ynuo/guide-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** The name in a block's first line, if it is a whole file. */
export const fileNameOf = (code) => code.match(/^(?:\/\/|#) (\S+\.\w+)\n/)?.[1];

function replaced(code, replacements) {
  for (const [printed, actual] of Object.entries(replacements)) {
    expect(code).toContain(printed);
    code = code.replaceAll(printed, () => actual);
  }
  expect(code.match(/\w+:\/\/(?!(\S+@)?127\.0\.0\.1:)\S+/g), 'Replace these with loopback addresses').toBeNull();
  return code;
}

export function openGuide(page, address = temporalAddress()) {
  const blocks = codeBlocks(`docs/guides/${page}`).map(({ code }) => code);
  const untaken = new Set(blocks);
  const folder = scratchFolder();
  const ownClient = {};
  const clients = [];
  let modules = 0;
  vi.stubEnv('TEMPORAL_ADDRESS', address);
  onTestFinished(() => void vi.unstubAllEnvs().unstubAllGlobals());

  /** The one block that has these words. */
  function take(words) {
    const found = blocks.filter((code) => code.includes(words));
    expect(found, `Blocks of ${page} with "${words}"`).toHaveLength(1);
    untaken.delete(found[0]);
    return found[0];
  }

  function write(name, content) {
    const file = join(folder, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }

  function save(words, { replace = {}, before = '', after = '' } = {}) {
    const code = take(words);
    const own = code.includes('createClient()') ? ownClient : {};
    return write(fileNameOf(code) ?? `block-${++modules}.ts`, before + replaced(code, { ...own, ...replace }) + after);
  }

  return {
    folder,
    untaken,
    take,
    write,
    save,
    /** A block of YAML or JSON. */
    data: (words) => parse(take(words)),
    copyExample: (name) => cpSync(join(root, 'examples', name), folder, { recursive: true }),

    /** Runs a block in this process, with the names that it leaves to the reader. Gives its exports and what it logged. */
    async run(words, { given = {}, ...edits } = {}) {
      for (const [name, value] of Object.entries(given)) vi.stubGlobal(name, value);
      const file = save(words, edits);
      const log = vi.spyOn(console, 'log').mockImplementation(() => {});
      try {
        const exported = await import(file);
        return { ...exported, logged: log.mock.calls.map((values) => format(...values)).join('\n') };
      } finally {
        log.mockRestore();
      }
    },

    /** Runs each line of a shell block in the guide's folder, and gives what each printed. */
    async shell(words, replace = {}) {
      const outputs = [];
      for (const line of replaced(take(words), replace).trim().split('\n'))
        outputs.push(await runCommand(line, folder));
      return outputs;
    },

    /** For a block that is copied from a file which another test runs. */
    expectExcerpt(words, file) {
      const plain = (code) => code.replace(/^\/\/ \S+\n/, '').replace(/^ +/gm, '');
      expect(plain(readFileSync(join(root, file), 'utf8'))).toContain(plain(take(words)));
    },

    /** Starts a worker, whose store and queue the guide's clients and commands then use. */
    async serve(agents, options = {}) {
      const setting = await serve(agents, { address, ...options });
      ownClient['createClient()'] = 'createOwnClient()';
      vi.stubGlobal('createOwnClient', async () => {
        const client = await createClient({ taskQueue: options.taskQueue ?? setting.taskQueue });
        clients.push(client);
        return client;
      });
      onTestFinished(() => Promise.all(clients.splice(0).map((client) => client.close())));
      vi.stubEnv('YNUO_HOME', setting.home);
      return setting;
    },

    /** A scripted model, which the environment names. */
    async model(script) {
      const model = await scriptedModel(script);
      onTestFinished(model.close);
      vi.stubEnv('OPENAI_BASE_URL', model.config.baseURL);
      vi.stubEnv('YNUO_MODEL', model.config.name);
      return model;
    },
  };
}

export function guideTest(page, promise, body, { server = undefined, skip = false } = {}) {
  test(`${page}: ${promise}`, { skip }, async () => {
    const guide = openGuide(page, server?.address);
    await body(guide);
    expect([...guide.untaken], `No test runs these blocks of ${page}`).toEqual([]);
  });
}
