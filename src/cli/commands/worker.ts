import { type ServeOptions, serve } from '../running/serve.js';

export default function worker(options: ServeOptions): Promise<number> {
  // With the time to close, this fits into the 30 s that Kubernetes allows.
  return serve(options, { wholeTeam: false, usualDrain: '20s' });
}
