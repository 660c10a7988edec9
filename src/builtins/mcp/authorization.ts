import {
  type AuthProvider,
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client';
import { messageOf } from '../../core/errors.js';
import { NotSent } from './failures.js';
import { isOAuthProvider } from './options.js';
import type { Secrets } from './secrets.js';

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
