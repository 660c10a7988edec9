/** For a worker's process, whose writes must never reach a store, server or model that the environment names. */
export const cleanEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(YNUO_|TEMPORAL_|OPENAI_|OTEL_|PG[A-Z])|_PROXY$/i.test(name)),
);
