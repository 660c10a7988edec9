import { type ServeOptions, serve } from './support/serve.js';

export default function worker(options: ServeOptions): Promise<void> {
  return serve(options, { wholeTeam: false });
}
