import { asText, clip, isObject } from '../../core/json.js';
import { cleanLine, isPlanName, type Page, type PageRecord } from '../web/page.js';
import type { Feature } from './clean-records.js';

/** A feature as one place on a page states it. `where` tells apart the plans or sections that state it differently. */
type Finding = Feature & { where?: string };

const variantColumn = /^(plan|tier|edition|model|product|variant)s?$/i;
const hasSection = /feature|highlight|includ|capabilit|benefit|what you get/i;
const lacksSection = /not (included|supported|available)|unsupported|missing features/i;
const otherSection = /planned|coming|roadmap|upcoming|removed|deprecated/i;
const amount = /^((?:up to )?\d[\d,.]*(?:[km]\b|\+)?(?: ?[kmgt]i?b\b)?|unlimited) (?:of )?(\p{L}[\p{L} -]{2,30})$/iu;
const price = /\p{Sc} ?\d|\d ?\p{Sc}/u;

export function findingsOfPage(page: Page): Finding[] {
  const findings = page.records.flatMap((record, index) => {
    const section = record.section === page.heading ? undefined : record.section;
    if (record.kind === 'link') return [];
    if (record.cells.length === 1) return fromLine(record.kind, record.cells[0] ?? '', section);
    const neighbours = [page.records[index - 1], page.records[index + 1]].filter(
      (other): other is PageRecord => other?.kind === 'row' && String(other.columns) === String(record.columns),
    );
    return fromRow({ ...record, section }, neighbours);
  });
  // Once a page has stated its own price, those under other headings are of accessories or related products.
  const hasOwnPrice = findings.some(({ name, where }) => name === 'Price' && where === undefined);
  const isOwn = ({ name, where }: Finding): boolean => !hasOwnPrice || name !== 'Price' || !where || isPlanName(where);
  if (findings.length > 0) return findings.filter(isOwn);
  return page.records
    .filter(({ kind }) => kind === 'link')
    .map(({ cells }) => ({ name: 'Links', value: cells.join() }));
}

function fromRow({ cells, columns = [], section }: PageRecord, neighbours: PageRecord[]): Finding[] {
  const [first = '', second = ''] = cells;
  const isVariant = variantColumn.test(columns[0] ?? '') || (columns.length > 0 && isPlanName(first));
  if (isVariant || (columns[0] && neighbours.length === 0 && /^[\p{Sc}\d]/u.test(first))) {
    // The features run across the table, and each row is a plan or a model.
    const across = cells.map((value, i) => ({ name: columns[i] ?? '', value, where: isVariant ? first : section }));
    return across.slice(isVariant ? 1 : 0);
  }
  const isGrouped = cells.length > 2 && (!first || neighbours.some((other) => other.cells[0] === first));
  const start = isGrouped ? 2 : 1;
  const name = isGrouped ? second : first;
  const where = isGrouped ? first : section;
  if (cells.length === start + 1) return [{ name, value: cells[start] ?? '', where }];
  const values = cells.slice(start).map((value, i) => ({ name, value, where: columns[start + i] }));
  // An empty cell beside full ones must not let "yes" stand for every plan.
  return values.some(({ value }) => value) ? values.map((v) => ({ ...v, value: v.value || (v.where ? '–' : '') })) : [];
}

function fromLine(kind: PageRecord['kind'], text: string, where: string | undefined): Finding[] {
  const labelled = /^([^:：.]{1,40})(?:: |：)(.+)$/.exec(text);
  const bare = text.replace(/^[✓✔☑✅✗✘✕✖❌]\uFE0F? ?| ?[✓✔☑✅✗✘✕✖❌]\uFE0F?$/u, '');
  const lacks = /^[✗✘✕✖❌]|[✗✘✕✖❌]\uFE0F?$/u.test(text) || lacksSection.test(where ?? '');
  if (labelled && (bare === text || !text.endsWith(bare))) {
    return [{ name: labelled[1] ?? '', value: labelled[2] ?? '', where }];
  }
  if (lacks && bare.length <= 80 && (kind === 'item' || bare !== text)) return [{ name: bare, value: 'no', where }];
  if (price.test(text) && text.length <= 80) return [{ name: 'Price', value: text, where }];
  if (kind === 'paragraph' && bare === text) return where ? [{ name: where, value: clip(text, 160) }] : [];
  if (otherSection.test(where ?? '')) return [{ name: where ?? '', value: text }];
  const [, quantity, thing] = amount.exec(bare) ?? [];
  if (quantity && thing) return [{ name: capitalise(thing), value: quantity, where }];
  // An item is a feature of its own only where the page says so. Under "Integrations" or "Limits" it is a value.
  const isFeature = bare !== text || where === undefined || hasSection.test(where) || isPlanName(where);
  if (isFeature && bare.length <= 80) return [{ name: bare, value: 'yes', where }];
  return [{ name: where ?? 'Listed', value: text }];
}

/** Each field of another tool's record is a feature. */
export function findingsOfRecord(record: Record<string, unknown>): Finding[] {
  const show = (value: unknown): string => (Array.isArray(value) ? value.map(asText).join('; ') : asText(value));
  return Object.entries(record)
    .flatMap(([key, value]): [string, unknown][] =>
      isObject(value) ? Object.entries(value).map(([inner, part]) => [`${key} ${inner}`, part]) : [[key, value]],
    )
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([key, value]) => ({
      name: capitalise(key.replaceAll('_', ' ').replace(/(?<=[a-z]{2})[A-Z](?=[a-z])/g, (c) => ` ${c.toLowerCase()}`)),
      value: show(value),
    }));
}

function capitalise(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** One feature for each name. Values that differ are all kept, each behind the plan or section that states it. */
export function mergeFindings(findings: Finding[]): Feature[] {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const name = normaliseName(finding.name);
    const value = normaliseValue(finding.value);
    if (!name || !value) continue;
    const group = groups.get(nameKey(name)) ?? [];
    groups.set(nameKey(name), group);
    group.push({ name, value, where: finding.where });
  }
  const planCount = countPlans(findings);
  return [...groups].map(([key, group]) => {
    const { name, value } = group[0] as Finding;
    // What only some plans have must not be shown as holding for the product.
    const isGeneral = [0, planCount].includes(countPlans(group)) && group.every((other) => other.value === value);
    const qualified = group.map(({ value, where }) => (where && nameKey(where) !== key ? `${where}: ${value}` : value));
    return { name, value: isGeneral ? value : [...new Set(qualified)].join('; ') };
  });
}

function countPlans(findings: Finding[]): number {
  return new Set(findings.map(({ where = '' }) => where).filter(isPlanName)).size;
}

const yes = /^([✓✔☑✅√●]\uFE0F? ?)?([✓✔☑✅√●]\uFE0F?|yes|true|included|supported|available|ja|oui|sí|是|支持)\.?$/iu;
const no =
  /^([✗✘✕✖❌×]\uFE0F? ?)?([✗✘✕✖❌×]\uFE0F?|no|false|not (included|supported|available)|unsupported|unavailable|nein|non|否|不支持)\.?$/iu;
const synonyms = new Map(Object.entries({ pricing: 'price', cost: 'price', licence: 'license', colour: 'color' }));

function normaliseValue(text: string): string {
  const value = cleanLine(text);
  if (yes.test(value)) return 'yes';
  return no.test(value) ? 'no' : value;
}

/** Without a closing colon or a footnote mark. */
function normaliseName(text: string): string {
  return cleanLine(text).replace(/(?<=[\p{L}\d)]) ?([:：*†‡]{1,3}|(\[\d{1,3}\]|(?<=\p{L}{3})\^\d{1,3}):?)$/u, '');
}

/** Equal for names that differ only in case, spacing, hyphens or a plural. "C", "C++" and "C#" stay apart. */
export function nameKey(name: string): string {
  const key = name
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll(' & ', ' and ')
    .replace(/(?<=\p{L}{3}[^s\P{L}])s$/u, '')
    .replace(/(?<=\p{L})[\s_‐‑–-]|\s(?=\p{L})/gu, '');
  return synonyms.get(key) ?? key;
}
