import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { escapeStrings } from './escape.js';
import type { Report } from './types.js';

function allow(source: string): string {
  return `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
}

/** One file that needs nothing else. A task's text is only in its JSON, which the script shows as text nodes. */
export async function pageOf(report: Report): Promise<string> {
  const built = (name: string): Promise<string> => readFile(new URL(name, import.meta.url), 'utf8');
  const [script, style] = await Promise.all([built('bundle.js'), built('bundle.css')]);
  const policy = `default-src 'none'; script-src ${allow(script)}; style-src ${allow(style)}; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ynuo report</title>
<style>${style}</style>
<body>
<noscript>This report is drawn by a script inside the file. Allow JavaScript to see it.</noscript>
<script type="application/json" id="report">${JSON.stringify(escapeStrings(report)).replaceAll('<', '\\u003c')}</script>
<script type="module">${script}</script>
</html>
`;
}
