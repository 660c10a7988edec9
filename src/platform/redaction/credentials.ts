// Finds credentials, by the names of their fields and by their forms.
import { certain, guessed, hasPlaceholder, matches, type Span, spanOf } from './spans.js';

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

function isWord(value: string): boolean {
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

// Every expression here starts at a fixed word and cannot fail after an unbounded run, which keeps the scan linear.

const formats = [
  /[sr]k[-_](?:live_|test_)[A-Za-z\d]{10,}/,
  /sk-[\w-]{16,}/,
  /(?:gh[pousr]|hf|npm|gsk|whsec|r8|shp(?:at|ss|ca|pa)|do[opr]_v1|lin_api|ntn)_[A-Za-z\d]{20,}/,
  /(?:github_pat_|glpat-|pypi-AgE|xai-|pplx-|tvly-|GOCSPX-|ya29\.|hvs\.)[\w-]{20,}/,
  /(?:xox[abeprs]|xapp)-[A-Za-z\d-]{10,}/,
  /(?:AKIA|ASIA)[A-Z\d]{16}\b/,
  /(?:LTAI|AKID)[A-Za-z\d]{16,}/,
  /AIza[\w-]{30,}/,
  /SG\.[\w-]{16,32}\.[\w-]{16,}/,
  /hooks\.slack\.com\/services\/[\w/]{20,}/,
  /eyJ[\w-]{8,2000}\.[\w-]{2,}(?:\.[\w-]*){0,3}/,
];
// A token may follow an escape, such as \n in JSON or %3D in an address.
const wellKnown = new RegExp(
  `(?:(?<![\\w-])|(?<=\\\\[nrt]|%[\\dA-F]{2}))(?:${formats.map((format) => format.source).join('|')})`,
  'g',
);
const privateKeyStart = /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
const privateKeyRest = /[^-]*(?:-(?!----)[^-]*){0,200}-----END [A-Z\d ]{0,40}-----|[\w+/=\s\\]*[\w+/=]/y;
const authorization = /\b(?:(bearer)|basic)(?: {1,3}|%20)([\w.~+/-]{7,}[\w+/=]=?)/gi;
const addressPassword = /:\/\/[^\s:/@"'<>]{0,200}:([^\s/"'<>\\?]{1,300})(?=@[\w[])/g;

const assignment =
  /(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|credentials?|authorization|cookie|密码|口令|密钥|令牌)(?=(\\?["']|\*\*)?([ \t]{0,3}(?:=>|[:=：])[ \t]{0,3}| is |[是为] ?| ))/gi;
const nameBefore = /(?:(?:api|access|secret|private|page|next|continuation) )?[\w.-]*(?:密码|口令|密钥|令牌)?$/i;
const valueAfter =
  /\\"([^"\\\n]{1,4000})\\"|"((?:[^"\\\n]|\\.){1,4000})"|'([^'\n]{1,4000})'|`([^`\n]{1,4000})`|((?:token )?[!#-%(-+\--:=?-[\]-_a-~]+)/diy;
const cookiesAfter = /[\w.-]{1,100}=[^\s;"'\\]+(?:; ?[\w.-]{1,100}=[^\s;"'\\]+){0,50}/y;
/** A quick test that lets most short strings skip the searches above. */
const hint = /[\w-]{10}|:\/\/|-----|bearer|basic|pass|pwd|secret|token|key|cred|auth|cookie|[密口令]/i;

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** Closing punctuation belongs to the sentence or structure around an unquoted value. */
function trimValue(value: string): string {
  let end = value.length;
  while (end > 0 && '.:)]}'.includes(value.charAt(end - 1))) end -= 1;
  return value.slice(0, end);
}

/** Whether unquoted text is a value, and not the start of a sentence, a type name, a JSON number or a structure. */
function isBareValue(value: string, separator: string, quotedName: boolean, next: string): boolean {
  if (/^[[{(=]/.test(value) || (quotedName && /^[\d.eE+-]+$/.test(value))) return false;
  if (separator === '=') return true;
  if (!/[:=：]/.test(separator)) return value.length >= 6 && /\d/.test(value);
  if (isWord(value)) return /^[\r\n]?$/.test(next) && !/(?:ed|ing|able|ory)$/.test(value);
  return !/^(?:[a-z]+(?:[-|/][a-z]+)+|[a-z]+[[(?].*|https?:.*)$/.test(value);
}

function findAssignments(text: string, spans: Span[]): void {
  for (const match of matches(assignment, text)) {
    const [word, quote = '', separator = ''] = match;
    const nameEnd = match.index + word.length;
    const name = nameBefore.exec(text.slice(Math.max(0, nameEnd - 40), nameEnd))?.[0] ?? word;
    if ((separator === ' ' && !name.startsWith('--')) || !isCredential(name, 'a1b2c3d4')) continue;
    const from = nameEnd + quote.length + separator.length;
    const cookies = /cookie/i.test(word) && matchAt(cookiesAfter, text, from);
    const found = cookies || matchAt(valueAfter, text, from);
    if (!found) continue;
    assignment.lastIndex = from + found[0].length;
    const [start = from, end = assignment.lastIndex] = found.indices?.slice(1).find(Boolean) ?? [];
    const quoted = start > from;
    if (text.startsWith('{{', start)) continue;
    const value = quoted ? text.slice(start, end) : trimValue(text.slice(start, end));
    if (!quoted && !isBareValue(value, separator, /["']/.test(quote), text.charAt(start + value.length))) continue;
    if (isCredential(name, value)) spans.push({ ...credentialSpan(value, start), name: name.replace(/^-+/, '') });
  }
}

/** Leaves a scheme such as `Bearer` readable, so that the token alone is known wherever it shows up. */
export function credentialSpan(value: string, start: number): Span {
  const scheme = /^(?:bearer|basic|token) /i.exec(value)?.[0] ?? '';
  return { ...guessed, start: start + scheme.length, end: start + value.length };
}

function isBasicPair(token: string): boolean {
  return /^[ -9;-~]*:[ -~]*$/.test(Buffer.from(token, 'base64').toString('latin1'));
}

export function findCredentials(text: string): Span[] {
  const spans: Span[] = [];
  if (!hint.test(text)) return spans;
  for (const match of matches(wellKnown, text)) {
    // A slug such as sk-learn-for-beginners has neither digits nor capitals.
    if (/[\dA-Z]/.test(match[0])) spans.push(spanOf(match, { kind: 'SECRET', class: 'known' }));
  }
  for (const match of matches(privateKeyStart, text)) {
    const rest = matchAt(privateKeyRest, text, privateKeyStart.lastIndex)?.[0].length ?? 0;
    privateKeyStart.lastIndex += rest;
    if (rest > 0) spans.push({ ...certain, start: match.index, end: privateKeyStart.lastIndex });
  }
  for (const match of matches(authorization, text)) {
    const [, bearer, token = ''] = match;
    const isToken = bearer ? /\d|[a-z][A-Z]/.test(token) || token.length >= 20 : isBasicPair(token);
    if (isToken && !/^[A-Z_]+$/.test(token)) spans.push(spanOf(match, guessed, token.length));
  }
  for (const match of matches(addressPassword, text)) {
    const password = match[1] ?? '';
    if (isCredential('password', password)) spans.push(spanOf(match, guessed, password.length));
  }
  findAssignments(text, spans);
  return spans;
}
