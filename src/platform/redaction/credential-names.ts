// Tells from a field's name and value whether it holds a credential.
import { hasPlaceholder } from './spans.js';

const lastWord =
  /(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|credentials?|auth(?:orization)?|cookie|密码|口令|密钥|令牌)$/i;
const passwordName =
  /(?:pass_?(?:word|wd|phrase|code)|(?:^|_)pwd|(?:db|smtp|mail|user|admin|auth)_pass|secret|密码|口令|密钥)$/;
const keyName =
  /(?:api|app|access|secret|private|encryption|signing|license|master|auth|account|subscription|session)_?key$/;
const tokenName = /(?:token|credentials?|(?:^|_)auth(?:orization)?|cookie|令牌)$/;
/** Tokens that name a place or a request, and that the job has to pass on. */
const harmlessToken =
  /(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|skip|resume|resumption|start|starting|scroll|marker|forward|backward|idempotency|request|change|progress|cancellation|(?:^|_)(?:eos|bos|pad|stop|end|per|max|from|to|base|quote))_?token$/;

const wordsAboutCredentials = new Set(
  `not no yes none null nil undefined true false empty blank unknown unset set n/a ok on off
  required optional missing invalid valid incorrect wrong weak strong expired hidden redacted masked changed reset
  string str text number int integer boolean bool object any must should too please enter see same default
  password passphrase secret token key credentials bearer basic oauth oauth2 apikey api_key include omit same-origin`.split(
    /\s+/,
  ),
);

/** A template variable, or a value that is already blanked. */
const dummyValue =
  /\{\{[^{}]*\}\}|^\$\{|^\$[A-Z_]+$|^\$[\w.]+\$$|^<.*>$|^\[[A-Za-z ]*\]$|^[*xX•.…_-]+$|^(?:process\.env|os\.environ)/;

function snakeCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[-. ]/g, '_')
    .toLowerCase();
}

/** A person chooses a password, so it may look like anything. A token is long and is not a word. */
function credentialKindOf(name: string): 'password' | 'token' | undefined {
  if (name.length > 100 || !lastWord.test(name)) return undefined;
  const snake = snakeCase(name);
  if (passwordName.test(snake) || keyName.test(snake)) return 'password';
  return tokenName.test(snake) && !harmlessToken.test(snake) ? 'token' : undefined;
}

export function isWord(value: string): boolean {
  return /^(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,10}|\p{Script=Han}{1,30})$/u.test(value);
}

/** A real password, but too common a word to mask everywhere. It is masked only in a credential's field. */
export const literalSecret = 'secret';

function isProse(value: string): boolean {
  if (value === literalSecret) return false;
  const words = value.toLowerCase().split(/\s+/, 50);
  return (
    words.some((word) => wordsAboutCredentials.has(word.replace(/[.,;:!?]$/, ''))) || /^\p{Script=Han}{2}/u.test(value)
  );
}

export function isCredential(name: string, value: string): boolean {
  const credential = credentialKindOf(name);
  if (!credential || value.trim() === '' || hasPlaceholder(value) || dummyValue.test(value)) return false;
  if (/^(?:bearer|basic|token) \S{8,}$/i.test(value)) return !isWord(value.slice(value.indexOf(' ') + 1));
  if (isProse(value)) return false;
  if (credential === 'password') return true;
  return value.length >= 6 && !isWord(value) && (!value.includes(' ') || value.includes('='));
}

/** The values of this process's credential-like variables, apart from words and paths, which other text has too. */
export function environmentSecrets(): string[] {
  return Object.keys(process.env).flatMap((name) => {
    const named = credentialKindOf(name) || /(?<!PUBLIC|PUBLISHABLE|CACHE|GPG)_(?:KEY|PASS|PAT)$/.test(name);
    const value = (named && name !== 'PWD' && process.env[name]?.trim()) || '';
    const common = /^(?:[a-z]{1,11}|(?:~|\.{0,2})\/[\w./-]*|\d{1,9})$/.test(value);
    return value.length >= 8 && !common ? [value] : [];
  });
}
