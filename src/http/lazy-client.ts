import type { YnuoClient } from '../client/index.js';

export type WithLazyClient<Options> = Omit<Options, 'client'> & {
  /** A client, or a function such as `createClient`, which is called at the first request and again after a failure. */
  client: YnuoClient | (() => YnuoClient | Promise<YnuoClient>);
};

/** A route's module is loaded during a build, and a failure while it loads would last until the next restart. */
export function connectOnce<Options>(options: WithLazyClient<Options>): () => Promise<Options> {
  const { client } = options;
  const connect = async (): Promise<Options> =>
    ({ ...options, client: typeof client === 'function' ? await client() : client }) as Options;
  let connected: Promise<Options> | undefined;
  return () => {
    connected ??= connect().catch((error) => {
      connected = undefined;
      throw error;
    });
    return connected;
  };
}
