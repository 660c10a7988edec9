import { startTemporal } from './temporal-server.js';

export default async function setup(project) {
  const server = await startTemporal();
  project.provide('temporalAddress', server.address);
  return server.stop;
}
