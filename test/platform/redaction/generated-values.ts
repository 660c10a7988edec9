import fc from 'fast-check';

// Put together here, so that no scanner takes this file for a leak.
export const jwt = ['eyJhbGciOiJIUzI1NiJ9', 'eyJzdWIiOiIxIn0', 'A1b2C3d4E5f6G7h8I9j0K1l2'].join('.');
export const awsKeyId = `AKIA${'IOSFODNN7EXAMPLE'}`;
export const apiKey = ['sk', 'live', 'Zq81Lm02Xv93Bn74Kd65'].join('_');
export const presigned = `https://files.example/a.pdf?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=${awsKeyId}%2F20260101%2Feu-west-1%2Fs3%2Faws4_request&X-Amz-Security-Token=FwoGZXIvYXdzEBc%2Fa1&X-Amz-Signature=9f86d081884c7d65`;

const pieces = [
  ...['password=', 'token: ', 'Bearer ', '"api_key": "', 'postgres://app:', '@db/shop', 'https://a.example/?token='],
  ...['hunter22', 'tr0ub"4dor', 'tr0ub\\"4dor', 'tr0ub%224dor', 'back\\slash1', '13812345678', 'a@b.co'],
  ...['[SECRET_1]', '[SECRET_2]', '[SECRET_40]', '[EMAIL_1]', '[SECRET_', '{{inputs.x}}', '$&'],
  ...['\0', '\ud83d', '\ude00', '😀', 'é', '\u2028', '\\u00e9', '\\/', ...' "\\\n{}[],:'],
];
const names = ['password', 'apiKey', 'token', 'name', 'value', 'phone', '__proto__', 'constructor', 'toJSON', '', '7'];

/** Any JSON, rich in what masking looks for and in what is hard to keep. `more` adds pieces of text and other leaves. */
export function awkwardValues({ morePieces = [], moreLeaves = [] } = {}) {
  const piece = fc.constantFrom(...pieces, ...morePieces);
  const text = fc.array(piece, { maxLength: 5 }).map((parts) => parts.join(''));
  const numbers = fc.constantFrom(13812345678, 12345678, Number.MAX_SAFE_INTEGER, 1e21, -0.5, 0);
  const key = fc.oneof(fc.constantFrom(...names), fc.constantFrom(...names), text);
  const record = (values) => fc.array(fc.tuple(key, values), { maxLength: 3 }).map(Object.fromEntries);
  const jsonText = record(fc.oneof(text, numbers)).map((value) => JSON.stringify(value, null, 1));
  const respelled = jsonText.map((json) => json.replaceAll('é', '\\u00e9').replaceAll('hunter22', 'hunt\\u0065r22'));
  const leaf = fc.oneof(
    { arbitrary: text, weight: 3 },
    numbers,
    jsonText,
    respelled,
    jsonText.map((inner) => JSON.stringify({ inner })),
    text.map((inside) => `{"a": "${inside}"}`),
    fc.jsonValue({ maxDepth: 1, stringUnit: 'binary' }).map((value) => JSON.parse(JSON.stringify(value))),
    ...moreLeaves,
  );
  return fc.oneof(leaf, record(leaf), record(fc.oneof(record(leaf), fc.array(leaf, { maxLength: 3 }))));
}
