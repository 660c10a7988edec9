import { fileURLToPath } from 'node:url';

// Ynuo's own dependencies are those of the repository, two folders up.
export default { turbopack: { root: fileURLToPath(new URL('../..', import.meta.url)) }, experimental: { cpus: 1 } };
