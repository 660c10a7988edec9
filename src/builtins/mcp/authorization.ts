import {
  type AuthProvider,
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client';
import { messageOf } from '../../core/errors.js';
import { NotSent } from './failures.js';
import { type HttpServer, isOAuthProvider, type StdioServer } from './options.js';

type Challenge = Parameters<NonNullable<AuthProvider['onUnauthorized']>>[0];

/** How long a person has to sign in before being asked again. */
const signInTime = 10 * 60_000;

/**
 * The user's provider, made fit for a worker. Given to the SDK as it is, it would spend one refresh token for each of
 * the calls that are refused together, and every retry would void the link that a person is signing in with.
 */
export class Authorization implements AuthProvider {
  private renewal?: Promise<void>;
  private signIn?: { until: number; token?: string };

  constructor(
    private readonly provider: OAuthClientProvider | AuthProvider,
    private readonly secrets: Secrets,
  ) {}

  async token(): Promise<string | undefined> {
    try {
      const { provider, secrets } = this;
      const tokens = isOAuthProvider(provider) ? await provider.tokens() : undefined;
      const token = isOAuthProvider(provider) ? tokens?.access_token : await provider.token();
      secrets.add(token, tokens?.refresh_token);
      return token;
    } catch (error) {
      throw new NotSent(`Its "authProvider" gave no token: ${messageOf(error)}`);
    }
  }

  onUnauthorized(challenge: Challenge): Promise<void> {
    this.renewal ??= this.renew(challenge)
      .catch((error) => {
        throw error instanceof NotSent ? error : new NotSent(`Authorization failed: ${messageOf(error)}`);
      })
      .finally(() => {
        this.renewal = undefined;
      });
    return this.renewal;
  }

  private async renew(challenge: Challenge): Promise<void> {
    const { provider, signIn } = this;
    if (!isOAuthProvider(provider)) return provider.onUnauthorized?.(challenge);
    const isSigningIn = signIn && Date.now() < signIn.until && signIn.token === (await this.token());
    if (!isSigningIn) {
      this.signIn = undefined;
      this.secrets.add((await provider.clientInformation())?.client_secret);
      const { response, serverUrl, fetchFn } = challenge;
      const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
      if ((await auth(provider, { serverUrl, resourceMetadataUrl, scope, fetchFn })) === 'AUTHORIZED') return;
      this.signIn = { until: Date.now() + signInTime, token: await this.token() };
    }
    throw new NotSent('A person must sign in, at the address that its "authProvider" was given');
  }
}

const secretName = /auth|token|key|secret|passw|cookie|credential/i;
/** Shorter values, such as "1" or "true", occur in any text. */
const minSecretLength = 6;
/** Tokens are renewed for as long as a worker lives. */
const maxTokensKept = 50;

/** Removes a server's credentials from its replies and errors. */
export class Secrets {
  private readonly settings: [name: string, value: string][];
  private tokens: string[] = [];

  constructor(server: StdioServer | HttpServer) {
    this.settings =
      'url' in server
        ? [...Object.entries(server.headers ?? {}), ...new URL(server.url).searchParams]
        : [...Object.entries(server.env ?? {}), ...credentialsIn(server.args ?? [])];
  }

  /** For credentials that an `authProvider` gives. */
  add(...tokens: (string | undefined)[]): void {
    const given = tokens.filter((token) => typeof token === 'string');
    this.tokens = [...new Set([...given, ...this.tokens])].slice(0, maxTokensKept);
  }

  /** Blanks every header and variable. */
  redactMessage(text: string): string {
    return blank(text, this.valuesOf(this.settings));
  }

  /** Blanks only those named like a credential: a result may rightly hold a setting such as a folder. */
  redactResult(result: unknown): unknown {
    const values = this.valuesOf(this.settings.filter(([name]) => secretName.test(name)));
    if (values.length === 0) return result;
    return JSON.parse(JSON.stringify(result), (_key, inner) =>
      typeof inner === 'string' ? blank(inner, values) : inner,
    );
  }

  private valuesOf(settings: [string, string][]): string[] {
    return [...settings.map(([, value]) => value), ...this.tokens]
      .map((value) => value.trim().replace(/^(Bearer|Basic|Token) +/i, ''))
      .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
      .filter((value) => value.length >= minSecretLength)
      .sort((a, b) => b.length - a.length);
  }
}

/** Finds `--token VALUE`, `--api-key=VALUE`, `Authorization: VALUE` and the password of a URL. */
function credentialsIn(args: string[]): [name: string, value: string][] {
  return args.flatMap((arg, index): [string, string][] => {
    const password = /:\/\/[^:/@]*:([^/]+)@/.exec(arg)?.[1];
    if (password) return [['password', password]];
    const [, name = '', value] = /^([\w-]+)[=:](.+)/s.exec(arg) ?? /^(-[\w-]+)$/.exec(arg) ?? [];
    const secret = value ?? args[index + 1];
    return secretName.test(name) && secret && !secret.startsWith('--') ? [[name, secret]] : [];
  });
}

function blank(text: string, values: string[]): string {
  return values.reduce((rest, value) => rest.replaceAll(value, '[hidden]'), text);
}
