import { createHash } from 'node:crypto';
import { type Bundle, reportBundle } from './bundles.js';
import { escapeStrings } from './format.js';
import type { Report } from './types.js';

function allow(source: string): string {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
}

/** Lets the page run its own script and styles, and nothing else. Trusted types forbid parsing a string as markup. */
export function policyFor({ script, style }: Bundle): string {
  const sources = `default-src 'none'; script-src ${allow(script)}; style-src ${allow(style)}`;
  return `${sources}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;
}

/** Foreign text is only in the page's JSON, which the script shows as text nodes. */
export function htmlOf({ script, style }: Bundle, name: 'report' | 'console', data: unknown, head: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
${head}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ynuo ${name}</title>
<style>${style}</style>
<body>
<noscript>This ${name} is drawn by a script inside the page. Allow JavaScript to see it.</noscript>
<script type="application/json" id="${name}">${JSON.stringify(escapeStrings(data)).replaceAll('<', '\\u003c')}</script>
<script type="module">${script}</script>
</html>
`;
}

/** One file that needs nothing else. */
export function pageOf(report: Report): string {
  const policy = `<meta http-equiv="Content-Security-Policy" content="${policyFor(reportBundle)}">`;
  return htmlOf(reportBundle, 'report', report, policy);
}
