// A small site of invented products, with the faults that real sites have.
import { once } from 'node:events';
import { createServer } from 'node:http';

const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Sites state the same facts in different markup. */
const layouts = {
  table: (features) =>
    `<table>${features.map(([name, value]) => `<tr><th>${name}</th><td>${value}</td></tr>`).join('')}</table>`,
  definitions: (features) =>
    `<dl>${features.map(([name, value]) => `<dt>${name}</dt><dd>${value}</dd>`).join('')}</dl>`,
  list: (features) => `<ul>${features.map(([name, value]) => `<li><b>${name}:</b> ${value}</li>`).join('')}</ul>`,
};

function page(title, content) {
  return `<!doctype html><html lang="en"><meta charset="utf-8"><title>${escapeHtml(title)} | Example site</title>
<nav><a href="/">Home</a> <a href="/products/">Products</a></nav>
<main><h1>${escapeHtml(title)}</h1>${content}</main>
<footer>An example for Ynuo. These products are invented.</footer></html>`;
}

function productPage({ name, summary = '', features, layout = 'table' }) {
  const escaped = Object.entries(features).map((feature) => feature.map(escapeHtml));
  return page(name, `<p>${escapeHtml(summary)}</p><h2>Features</h2>${layouts[layout](escaped)}`);
}

/**
 * Serves `products`, each `{ name, path, summary?, layout?, features }`, on loopback: on `port` if it is free.
 * A fault is `{ path, status, times?, empty? }` or `{ path, movedTo }`. A moved page leaves no redirect behind.
 * `urls` are the products' addresses from before any move.
 */
export async function serveSite({ products, faults = [], port = 0 }) {
  const pathOf = ({ path }) => faults.find((fault) => fault.path === path && fault.movedTo)?.movedTo ?? path;
  const links = products.map((product) => `<li><a href="${pathOf(product)}">${escapeHtml(product.name)}</a></li>`);
  const pages = new Map([
    ['/', page('Welcome', '<p>This site is an example.</p>')],
    ['/products/', page('Products', `<ul>${links.join('')}</ul>`)],
    ...products.map((product) => [pathOf(product), productPage(product)]),
  ]);
  const requests = [];
  const server = createServer(({ url: path }, response) => {
    const earlier = requests.filter((request) => request.path === path).length;
    const fault = faults.find((fault) => fault.path === path && fault.status && earlier < (fault.times ?? Infinity));
    const status = fault?.status ?? (pages.has(path) ? 200 : 404);
    requests.push({ path, status });
    response.writeHead(status, { 'content-type': 'text/html; charset=utf-8' });
    if (fault?.empty) return response.end();
    response.end(status === 200 ? pages.get(path) : page(`Error ${status}`, '<p>Sorry.</p>'));
  });
  const listen = (on) => once(server.listen(on, '127.0.0.1'), 'listening');
  await listen(port).catch(() => listen(0));
  const origin = `http://127.0.0.1:${server.address().port}`;
  return {
    origin,
    port: server.address().port,
    urls: products.map(({ path }) => origin + path),
    requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
