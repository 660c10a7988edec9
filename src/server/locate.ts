import { YnuoError } from '../core/errors.js';
import { checkNamespace, prepareNamespace } from './connection.js';
import { takeLease } from './lease.js';
import { type ConnectionSettings, connectionSettings, homeFolder, setting } from './settings.js';

export interface Server {
  connection: ConnectionSettings;
  namespace: string;
  embedded: boolean;
  /** The front page of the Temporal UI, without a closing slash. */
  uiUrl?: string;
  /** Lets the embedded server stop, if nothing else uses it. The end of the process does the same. */
  release(): Promise<void>;
}

interface LocateOptions {
  /** Default: `TEMPORAL_ADDRESS`, else the embedded server. */
  address?: string;
  /** Default: `TEMPORAL_NAMESPACE`, else `default`. */
  namespace?: string;
  home?: string;
  /** Whether to start the embedded server when it is down. */
  start: boolean;
}

export function uiUrlSetting(): string | undefined {
  return setting('YNUO_UI_URL')?.replace(/\/$/, '');
}

/** Nothing where the embedded server is to be used. In production, its tasks would be lost with the machine. */
export function serverAddress(option?: string): string | undefined {
  const address = option ?? setting('TEMPORAL_ADDRESS');
  // Spelled out, because a bundler may put the value in its place.
  if (address || process.env.NODE_ENV?.trim() !== 'production') return address;
  throw new YnuoError(
    'bad_setting',
    'NODE_ENV is "production", and there is no Temporal address. The embedded server is for development only. Set TEMPORAL_ADDRESS to the host:port of your Temporal server.',
  );
}

/** Finds the Temporal server to use, and makes sure that it answers and has the namespace. */
export async function locateServer(options: LocateOptions): Promise<Server> {
  const address = serverAddress(options.address);
  const namespace = options.namespace ?? setting('TEMPORAL_NAMESPACE') ?? 'default';
  if (address !== undefined) {
    const connection = connectionSettings(address, namespace);
    await checkNamespace(connection, namespace);
    return { connection, namespace, embedded: false, uiUrl: uiUrlSetting(), release: async () => {} };
  }
  const { ports, release } = await takeLease(homeFolder(options.home), options.start);
  const connection = { address: `127.0.0.1:${ports.port}` };
  try {
    await prepareNamespace(connection, namespace);
  } catch (error) {
    await release();
    throw error;
  }
  return { connection, namespace, embedded: true, uiUrl: `http://127.0.0.1:${ports.uiPort}`, release };
}
