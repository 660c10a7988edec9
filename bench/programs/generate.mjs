// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the programs have template strings
// Seeded programs in the whole language that a planner may write, and just outside it.
import { drawing } from './world.mjs';

/** In a form, `<type>` is an expression of that type, and `<type:x=row>` one that may also use the parameter `x`. */
const forms = {
  num: [
    '<row>.total',
    '<row>.total',
    '<rows>.length',
    '<item>.count',
    '<num> + <num>',
    '<num> - <num>',
    '<num> * <small>',
    '(<num>) % 7',
    '-(<num>)',
    'Math.round((<num>) / 3 * 100) / 100',
    '(<num>) / 4',
    'Math.min(<num>, <num>)',
    'Math.max(0, ...<nums>)',
    'Math.floor(<num>)',
    'Math.ceil(<num>)',
    'Math.abs(<num>)',
    'Number(<row>.price)',
    '<row>.price * 2',
    'parseFloat(<row>.price)',
    'parseInt(<row>.price)',
    '(<bool> ? <num> : <num>)',
    '<rows>.reduce((s, x) => s + <num:x=row>, 0)',
    '<nums>.reduce((s, n) => s + n, <small>)',
    '(<dict>[<str>] ?? 0)',
    '<strs>.indexOf(<str>)',
    '<rows>.findIndex(x => <bool:x=row>)',
    '(<str>).length',
    '<set>.size',
    '(<nums>[0] ?? 1)',
    '<nums>.length',
    'Object.keys(<dict>).length',
    'Math.floor((new Date(<row>.due) - new Date(<row>.due)) / 86400000)',
    '$daysBetween(<row>.due, <row>.due)',
    'new Date(<row>.due).getUTCDate()',
    '(<map>.get(<str>) ?? 0)',
  ],
  small: ['1', '2', '3', '0.1', '1.19', '0', '10'],
  str: [
    '<row>.id',
    '<row>.owner',
    '<row>.owner',
    '<row>.status',
    '<row>.price',
    '<item>.sku',
    '`${<str>}: ${<num>}`',
    '(<str> + <str>)',
    "('n' + (<num>))",
    '(<num>).toFixed(2)',
    '(<str>).toUpperCase()',
    '(<str>).slice(0, 2)',
    "<strs>.join('-')",
    '`${<strs>}`',
    '`\n[${<str>}]\n(x)`',
    'String(<num>)',
    "(<row>.address?.city ?? 'none')",
    '(<bool> ? <str> : <str>)',
    'JSON.stringify(<row>.items)',
    "(<str>).padStart(4, '0')",
    "(<str>).replace('a', 'b')",
    'typeof <any>',
    '$addDays(<row>.due, 30)',
    'new Date(Date.parse(<row>.due) + 86400000).toISOString()',
    "(<strs>.at(-1) ?? '')",
    '`{${<str>}}`',
    '`${<any>}`',
  ],
  bool: [
    '<num> < <num>',
    '<num> >= <num>',
    '<num> === <num>',
    '<str> === <str>',
    '<str> !== <str>',
    '<row>.price <= <row>.price',
    '<row>.due < <row>.due',
    '<str> < <str>',
    '<any> == <any>',
    '<any> === <any>',
    '<any> != null',
    '<any> <= <num>',
    '!<any>',
    '!<rows>',
    '!(<bool>)',
    '(<bool> && <bool>)',
    '(<bool> || <bool>)',
    "<row>.status === 'open'",
    '<strs>.includes(<str>)',
    '<nums>.includes(<num>)',
    '<rows>.some(x => <bool:x=row>)',
    '<rows>.every(x => <bool:x=row>)',
    '<set>.has(<str>)',
    '(<str>).startsWith(<str>)',
    '(<str>) in <dict>',
    'Boolean(<any>)',
    'Array.isArray(<any>)',
    '<row> === <row>',
    'new Date(<row>.due) > new Date(<row>.due)',
    '<row>.price == <num>',
  ],
  any: [
    '<row>.extra',
    '<row>.extra',
    '<row>.missing',
    '<row>.address?.zip',
    '<row>.address.city',
    '(<any> || undefined)',
    '(<any> ?? <num>)',
    '(<any> && <str>)',
    '(<row>.tags || 1)',
    '<rows>[1]?.id',
    '<rows>.find(x => <bool:x=row>)?.tags.length',
    '<row>.tags[0]',
    '<dict>[<str>]',
    'null',
    '(<num>)',
    '(<str>)',
    '(<bool>)',
    '<rows>.map(x => <any:x=row>)[0]',
  ],
  row: [
    '<rows>[0]',
    '<rows>.find(x => <bool:x=row>)',
    '(<rows>.at(-1) ?? <row>)',
    '({...<row>, total: <num>})',
    '(<bool> ? <row> : <row>)',
    '<rows>.reduce((a, b) => (b.total > a.total ? b : a))',
  ],
  item: ["(<row>.items[0] ?? {sku: 'z', count: 0})"],
  rows: [
    '<rows>.filter(x => <bool:x=row>)',
    '<rows>.filter((x, i) => i % 2 === 0)',
    '<rows>.toSorted((a, b) => a.total - b.total)',
    '[...<rows>].sort((a, b) => b.price - a.price)',
    '<rows>.slice().sort((a, b) => a.owner.localeCompare(b.owner) || b.total - a.total)',
    '<rows>.slice(1)',
    '<rows>.toReversed()',
    '<rows>.concat(<rows>)',
    '[<row>, <row>]',
    '<rows>.map(x => ({...x, total: <num:x=row>}))',
    '<rows>.filter(x => { if (<bool:x=row>) return false; const t = <num:x=row>; return t > 1 })',
  ],
  nums: [
    '<rows>.map(x => <num:x=row>)',
    '[<num>, <num>]',
    '<nums>.filter(n => <bool:n=num>)',
    'Object.values(<dict>)',
    '<nums>.toSorted()',
    '<rows>.flatMap(x => x.items.map(k => k.count))',
    'Array.from({length: 3}, (_, i) => i * 2)',
  ],
  strs: [
    '<rows>.map(x => <str:x=row>)',
    '<row>.tags',
    '[<str>, <str>]',
    '[...new Set(<strs>)]',
    '[...<set>]',
    'Object.keys(<dict>)',
    "(<str>).split('a')",
    '<strs>.toSorted()',
    '<strs>.filter(Boolean)',
    '<rows>.map(x => x.tags).flat()',
  ],
  dict: [
    'Object.fromEntries(<rows>.map(x => [x.owner, x.total]))',
    '<rows>.reduce((sums, x) => { sums[x.owner] = (sums[x.owner] || 0) + x.total; return sums }, {})',
    '({...<dict>, [<str>]: <num>})',
  ],
  set: ['new Set(<strs>)'],
  map: ['new Map(<rows>.map(x => [x.id, x.total]))'],
};

const leaves = {
  num: ['0', '1', '20', '0.1', '60', '19.99', 'inputs.limit'],
  small: forms.small,
  str: ["'ana'", "'o1'", "''", "'9'", "'a'", 'inputs.name', "'{{item}}'"],
  bool: ['true', 'false', 'r.count > 1'],
  any: ['undefined', 'null', "''", '0', 'r.count'],
  row: ['first'],
  item: ["({sku: 'z', count: 3})"],
  rows: ['r.rows'],
  nums: ['[]', '[10, 9, 1]'],
  strs: ['[]', "['o0', 'o1']", 'inputs.ids'],
  dict: ['({})', '({ana: 1})'],
  set: ['new Set()'],
  map: ['new Map()'],
};

const fallbackRow =
  "{id: 'none', owner: 'nobody', total: 1, price: '1', due: '2031-01-01', status: 'open', tags: [], items: []}";

/** `#type` is a variable of that type, `+type` a new one, and `{…}` a block, in which `@name=type` is known too. */
const statements = [
  [8, 'const +TYPE = <TYPE>'],
  [5, 'let +TYPE = <TYPE>'],
  [4, '#TYPE = <TYPE>'],
  [3, '#num += <num>', '#num++', '#str += <str>', '#any ??= <any>', '#num = Math.max(#num, <num>)'],
  [
    5,
    '#strs.push(<str>)',
    '#nums.push(<num>, 1)',
    '#rows.push(<row>)',
    '#set.add(<str>)',
    '#dict[<str>] = <num>',
    '#map.set(<str>, <num>)',
    '#dict.ana = (#dict.ana ?? 0) + 1',
  ],
  [
    2,
    '#rows.sort((a, b) => a.total - b.total)',
    'r.rows.sort((a, b) => b.total - a.total)',
    '#nums.reverse()',
    '#row.total = <num>',
    '#row.tags.push(<str>)',
    '#row.tags.sort()',
    '#rows[0].total += 1',
  ],
  [2, 'const {total: +num, extra: +any = 5} = <row>', 'const [+any, ...+strs] = <strs>'],
  [
    4,
    'const +num = get_balance({}).amount',
    'const +rows = list_orders({}).rows',
    'const +row = get_order({id: <str>}) ?? first',
    'const +row = get_order({id: <row>.id})',
  ],
  [
    2,
    'const +rows = <rows>.map(x => get_order({id: x.id}) ?? x)',
    'const +nums = <strs>.map(id => { const o = get_order({id}); return o ? o.total : get_balance({}).amount })',
    'const +rows = await Promise.all(<rows>.map(async x => (await get_order({id: x.id})) ?? x))',
  ],
  [
    8,
    'pay({id: <str>, amount: <num>})',
    'note({text: <str>, extra: <any>})',
    'note({list: <nums>, sums: <dict>, tags: <strs>})',
    'note({row: <row>, all: [<any>]})',
    'await note({...<row>, extra: <any>})',
  ],
  [
    3,
    'const +num = pay({id: <row>.id, amount: <num>}).left',
    'const +any = note({text: <str>})?.number',
    'const +num = note({text: <str>}).number',
    '<bool> && note({text: <str>})',
    'const +any = <bool> ? pay({amount: 1}).ok : <any>',
    'const +nums = <rows>.map(x => pay({id: x.id, amount: <num:x=row>}).left)',
  ],
  [7, 'if (<bool>) {…}', 'if (<any>) {…} else {…}', 'if (<bool>) {…} else if (<strs>) {…}'],
  [
    8,
    'for (const @row of <rows>) {…loop}',
    'for (const @row of r.rows) {…loop}',
    'for (const @str of <strs>) {…loop}',
    'for (const @item of <row>.items) {…loop}',
    'for (const [@str, @num] of Object.entries(<dict>)) {…loop}',
    'for (const @str of <set>) {…loop}',
    'for (const @any of <rows>.map(x => x.extra)) {…loop}',
    'for (const [@num, @row] of <rows>.entries()) {…loop}',
  ],
  [
    2,
    'for (let @count = 0; @ < 3; @++) {…loop}',
    'for (let @count = 0; @ < 12 && (<bool>); @++) {…loop}',
    'for (let @count = r.count; @ >= 1; @--) {…loop}',
  ],
  [2, '<rows>.forEach((@row, @num) => {…function})', '<strs>.forEach(@str => {…function})'],
  [1.5, 'const +fn = (@row) => { {…function}\n return <num> }'],
  [2, '#fn(<row>)', 'const +num = #fn(<row>)'],
  [4, 'if (<bool>) LEAVE'],
  [0.3, 'const day = new Date(<row>.due); day.setDate(day.getDate() + 30); note({day})'],
  // Just outside the language.
  [
    0.25,
    'while (false) {…}',
    '#rows.pop()',
    '#rows.splice(0, 1)',
    'delete #row.extra',
    'try {…} catch {}',
    'switch (<str>) { default: note({}) }',
    'for (const k in <dict>) {…}',
    'note({n: 2 ** 3})',
    '<rows>.filter(x => pay({id: x.id}).ok)',
    'note({t: (<str>).match(/a/)})',
    '#strs.length = 0',
    'Object.assign(#dict, {z: 1})',
    'note({a: #nums, b: #nums.reverse()})',
    'await Promise.all(<rows>.map(async x => { const b = await get_balance({}); if (b.amount > 50) await pay({amount: 60}) }))',
  ],
];
const totalWeight = statements.reduce((sum, [weight]) => sum + weight, 0);
const variableTypes = [
  'num',
  'num',
  'str',
  'bool',
  'any',
  'row',
  'rows',
  'rows',
  'nums',
  'strs',
  'strs',
  'dict',
  'set',
  'map',
];

export function generateProgram(seed) {
  const { next, pick, chance, times } = drawing(`program ${seed}`);
  let serial = 0;

  function expression(type, known, depth) {
    const names = known.filter((one) => one.type === type).map(({ name }) => name);
    if (names.length > 0 && chance(depth > 1 ? 0.9 : 0.5)) return chance(0.6) ? names.at(-1) : pick(names);
    if (depth > 2 || chance(depth * (type === 'row' || type === 'rows' ? 0.6 : 0.15))) return pick(leaves[type]);
    return filled(pick(forms[type]), known, depth + 1);
  }

  function filled(form, known, depth) {
    return form.replace(/<(\w+)(?::(\w+)=(\w+))?>/g, (_, type, name, own) =>
      expression(type, name ? [...known, { name, type: own }] : known, depth),
    );
  }

  function statement(known, around) {
    let left = next() * totalWeight;
    const [, ...choices] = statements.find(([weight]) => {
      left -= weight;
      return left < 0;
    });
    const leaving = {
      code: ["return 'early'", "throw new Error('no')"],
      loop: ['continue', 'continue', 'break', 'break', 'return 1'],
      function: ['return 0'],
    };
    const form = pick(choices).replaceAll('TYPE', pick(variableTypes)).replace('LEAVE', pick(leaving[around.kind]));
    const chosen = new Map();
    for (const [, type] of form.matchAll(/#(\w+)/g)) {
      const mayBeConstant = !/^#\w+ ?(=|\+|\?)/.test(form) || chance(0.01);
      chosen.set(type, pick(known.filter((one) => one.type === type && (mayBeConstant || one.isLet))));
    }
    if (
      [...chosen.values()].includes(undefined) ||
      (form.includes('{…') && around.depth > 2) ||
      (form.includes('await') && around.isInFunction)
    )
      return statement(known, around);
    const [inner, declared] = [[...known], []];
    const add = (list, type, isLet) => {
      list.push({ name: `${type}${++serial}`, type: type === 'count' ? 'num' : type, isLet });
      return list.at(-1).name;
    };
    const text = form.replace(
      /#(\w+)|(?<![+\w])\+([a-z]+)|@(\w*)|<\w+(?::\w+=\w+)?>|\{…(\w*)\}/g,
      (found, used, fresh, parameter, kind) => {
        if (used) return chosen.get(used).name;
        if (fresh) return add(declared, fresh, form.startsWith('let'));
        if (parameter !== undefined) return parameter ? add(inner, parameter) : inner.at(-1).name;
        if (kind === undefined) return filled(found, known, 0);
        const within = {
          kind: kind || around.kind,
          depth: around.depth + 1,
          isInFunction: around.isInFunction || kind === 'function',
        };
        return `{\n${block([...inner], within, [1, 1, 2, 3, 4])}\n}`;
      },
    );
    known.push(...declared);
    return form.startsWith('const day') ? `{ ${text} }` : `${text};`;
  }

  const block = (known, around, counts) => times(counts, () => statement(known, around)).join('\n');
  const known = [];
  const start = times([2, 3, 4], () => {
    const type = pick(variableTypes);
    known.push({ name: `${type}${++serial}`, type, isLet: true });
    return `let ${known.at(-1).name} = ${pick(leaves[type])};`;
  });
  const body = block(known, { kind: 'code', depth: 0 }, [1, 2, 3, 4, 6]);
  const shown = known
    .filter(({ type }) => type !== 'fn' && chance(0.7))
    .map(({ name, type }) => (type === 'set' || type === 'map' ? `${name}: [...${name}]` : name));
  const first = `const first = get_order({id: 'o0'}) ?? ${fallbackRow};`;
  return ['const r = list_orders({});', first, ...start, body, `note({${shown.join(', ')}});`].join('\n');
}
