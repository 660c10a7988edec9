export { devServerArguments } from './dev-server.js';
export { findTemporalCli } from './find-cli.js';
