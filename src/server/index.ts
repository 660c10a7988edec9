export { findTemporalCli } from './find-cli.js';
