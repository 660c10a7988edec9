import { type ServeOptions, serve } from '../running/serve.js';

export default function dev(options: ServeOptions): Promise<number> {
  return serve(options, { wholeTeam: true, usualDrain: '3s' });
}
