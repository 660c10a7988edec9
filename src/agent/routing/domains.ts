import type { Tool } from '../../define/tools/tool.js';

/** The tool's own domain, else the part of its name before a dot. */
export function domainOf({ domain, name }: Tool): string {
  const dot = name.indexOf('.');
  return domain ?? (dot > 0 ? name.slice(0, dot) : 'general');
}

/** Domains come in the order of their first tools. */
export function byDomain(tools: Tool[]): Map<string, Tool[]> {
  const domains = new Map<string, Tool[]>();
  for (const tool of tools) {
    const members = domains.get(domainOf(tool)) ?? [];
    members.push(tool);
    domains.set(domainOf(tool), members);
  }
  return domains;
}
