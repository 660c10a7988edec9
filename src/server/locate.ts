import { takeLease } from './lease.js';
import { checkNamespace, prepareNamespace } from './namespace.js';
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

/** Finds the Temporal server to use, and makes sure that it answers and has the namespace. */
export async function locateServer(options: LocateOptions): Promise<Server> {
  const address = options.address ?? setting('TEMPORAL_ADDRESS');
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
