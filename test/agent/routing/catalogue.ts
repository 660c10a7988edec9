import { readJson } from '../../support/shared-data.js';

export const tool = (name, description, more = {}) => ({
  name,
  description,
  input: { type: 'object' },
  effect: 'read',
  run: () => name,
  ...more,
});

/** Enough unrelated tools to make a catalogue large. */
export const padding = Array.from({ length: 60 }, (_, at) =>
  tool(`gauge_${at}`, `Reads pressure gauge ${at}.`, { domain: 'plant' }),
);

export const sharedTools = (set, file) =>
  readJson(set, file).map(({ name, description, parameters }) =>
    tool(name, description, { input: parameters, run: (args) => ({ called: name, args }) }),
  );

export const namesOf = (tools) => tools.map(({ name }) => name);
