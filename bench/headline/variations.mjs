// Seeded variations of the main job: other products, facts, markup and faults.
import { seeded } from '../support/random.mjs';

const names = ['Quillow', 'Fernpad', 'Marrowby', 'Tindlo', 'Oakbin', 'Velmo', 'Brisket', 'Nimbly', 'Corvo', 'Pelto'];

/** Every fault can be overcome. The tools' own retries and fallback get past all but the outage. */
const faultKinds = {
  503: () => ({ status: 503, times: 1 }),
  429: () => ({ status: 429, times: 2 }),
  empty: () => ({ status: 200, times: 1, empty: true }),
  moved: (name) => ({ movedTo: `/catalog/${name.toLowerCase()}` }),
  outage: () => ({ status: 503, times: 6 }),
};

export function variation(seed) {
  const random = seeded(seed);
  const count = random.pick([2, 3]);
  const [prices, sizes] = [random.shuffle([4, 7, 12, 15, 23, 39]), random.shuffle([20, 50, 64, 80, 300, 512])];
  const products = random
    .shuffle(names)
    .slice(0, count)
    .map((name, index) => ({
      name,
      path: `/products/${name.toLowerCase()}`,
      layout: random.pick(['table', 'definitions', 'list']),
      features: { [random.pick(['Price', 'Pricing'])]: `$${prices[index]} a month`, Storage: `${sizes[index]} GB` },
      facts: [prices[index], sizes[index]],
    }));
  const faults = random
    .shuffle(products)
    .slice(0, random.pick([1, 2]))
    .map(({ name, path }) => {
      const kind = random.pick(Object.keys(faultKinds));
      return { kind, path, ...faultKinds[kind](name) };
    });
  return { products, faults };
}

/** Whether the text has a table with each product's price and storage in that product's row or column. */
export function isComplete(text, products) {
  const cells = String(text)
    .split('\n')
    .filter((line) => line.includes('|'))
    .flatMap((line, row) => line.split('|').map((content, column) => ({ row, column, content })));
  const holds = (axis) =>
    products.every(({ name, facts }) => {
      const head = cells.find(({ content }) => content.toLowerCase().includes(name.toLowerCase()));
      const line = cells.filter((cell) => cell[axis] === head?.[axis] && !cell.content.includes('http'));
      const figures = line.flatMap(({ content }) => content.match(/\d+/g) ?? []).map(Number);
      const others = products.flatMap((other) => (other.name === name ? [] : other.facts));
      return facts.every((fact) => figures.includes(fact)) && !others.some((fact) => figures.includes(fact));
    });
  return holds('row') || holds('column');
}
