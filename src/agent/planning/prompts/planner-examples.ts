// Shown to the planner as they are. Their tools are made up, and a test checks the plans against them.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the planner's code has template strings

export const examples = [
  { request: 'What is the capital of Peru?', reply: { code: [], answer: 'Lima.' } },
  {
    request: 'Tell Ana by mail when parcel 17 arrives.',
    reply: {
      code: [
        'p = track({number: 17})',
        "mail({to: p.email, text: `It arrives on ${p.date}.`}, {reason: 'Ana asked to be told'})",
        'return `I told Ana that it arrives on ${p.date}.`',
      ],
      answer: '',
    },
  },
  {
    request: 'Order 500 steel bolts from the cheapest supplier that has them.',
    reply: {
      code: [
        "found = suppliers({part: 'steel bolts'})",
        'quotes = found.map(s => quote({supplier: s.id}))',
        'best = quotes.filter(q => q.stock >= 500).toSorted((a, b) => a.price - b.price)[0]',
        "if (best) purchase({supplier: best.supplier, count: 500}, {reason: 'The cheapest with enough stock'})",
      ],
      answer: '',
    },
  },
];
