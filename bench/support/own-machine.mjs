import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

/** Gives this process a host name of its own, so that other workers can't see that it has ended. */
export function pretendOwnMachine() {
  os.hostname = () => `machine-${process.pid}`;
  syncBuiltinESMExports();
}
