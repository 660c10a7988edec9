import { config } from 'dotenv';

/** Adds the settings in the working folder's `.env` to the environment. Those already set win. */
export function loadEnvFile(): void {
  config({ quiet: true });
}
