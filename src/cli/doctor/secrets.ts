import type { Agent } from '../../define/agents/agent.js';
import type { ModelConfig } from '../../platform/model/config.js';
import { minSecretLength } from '../../platform/redaction/options.js';
import { scrub } from '../../platform/redaction/scrub.js';

/** Blanks what `scrub` does, and the config's own secrets, which a server may quote in an error. */
export function scrubberFor(agents: Agent[], models: ModelConfig[]): (text: string) => string {
  const values = [...agents.flatMap(({ redact }) => redact?.secrets ?? []), ...models.flatMap(credentialsOf)];
  const secrets = values
    // A server may quote a header's token without its "Bearer".
    .flatMap((value) => [value, value.replace(/^(bearer|basic|token) +/i, '')])
    .filter((value) => value.length >= minSecretLength)
    .sort((a, b) => b.length - a.length);
  return (text) => scrub(secrets.reduce((rest, secret) => rest.replaceAll(secret, '[REDACTED]'), text));
}

/** A stand-in key that is a plain word, such as "ollama", would blank parts of the advice. */
function credentialsOf({ apiKey, headers = {}, baseURL = process.env.OPENAI_BASE_URL ?? '' }: ModelConfig): string[] {
  const query = URL.canParse(baseURL) ? [...new URL(baseURL).searchParams.values()] : [];
  const values = [...(typeof apiKey === 'string' ? [apiKey] : []), ...Object.values(headers), ...query];
  return values.filter((value) => !/^[a-z]{1,11}$/.test(value));
}
