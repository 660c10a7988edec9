import { BlockList, isIP } from 'node:net';
import { YnuoError } from '../../core/errors.js';

function setting(name: string): string {
  return (process.env[name.toLowerCase()] || process.env[name] || '').trim();
}

/** A URL's host name, without the brackets of an IPv6 address. */
export const bareHost = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '');
export const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === 'https:' ? 443 : 80));

/** The proxy that `HTTPS_PROXY` or `HTTP_PROXY` names for an address, unless `NO_PROXY` exempts it. */
export function proxyFor(url: URL): URL | undefined {
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = setting(name);
  const exemptions = setting('NO_PROXY')
    .toLowerCase()
    .split(/[\s,]+/);
  if (!value || exemptions.some((entry) => exempts(entry, url))) return undefined;
  const address = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The value may hold a password, so it is not quoted.
  throw new YnuoError('invalid_options', `${name} must be an http(s) URL, such as http://proxy:3128.`);
}

/** An entry is `*`, a range of addresses, or a host with its subdomains and perhaps a port. */
function exempts(entry: string, url: URL): boolean {
  const host = bareHost(url).replace(/\.$/, '');
  if (entry === '*') return true;
  if (entry.includes('/')) return isInRange(host, entry);
  const [, name = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  const domain = name.replace(/^\*?\./, '');
  if (!domain || (port && Number(port) !== portOf(url))) return false;
  return host === domain || (!isIP(host) && host.endsWith(`.${domain}`));
}

function isInRange(host: string, range: string): boolean {
  const [start = '', bits = ''] = range.split('/');
  const version = isIP(host);
  if (!version || isIP(start) !== version || !/^\d+$/.test(bits) || Number(bits) > (version === 4 ? 32 : 128))
    return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(start, Number(bits), family);
  return list.check(host, family);
}
