import { type ServeOptions, serve } from './support/serve.js';

export default function dev(options: ServeOptions): Promise<void> {
  return serve(options, { wholeTeam: true });
}
