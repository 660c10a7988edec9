// Replies with every field that release 0.1.0 asked a model for.

const step = { id: '', goal: '', use: '', forEach: '', input: '', requires: [] as string[], produces: '' };
const unchecked = { acceptance: '', options: '' };
const notEmpty = { acceptance: '{"notEmpty":true}', options: '' };

export const simpleExample = {
  request: 'Tell Ana by mail when order 17 arrives.',
  reply: {
    taskType: 'notification',
    summary: 'Mail Ana the arrival date of order 17',
    goals: [{ id: 'tell', text: 'Ana knows the arrival date' }],
    constraints: ['By mail'],
    requiredContext: ['The order number'],
    reason: 'The order gives the parcel and the address.',
    canStart: true,
    question: '',
    stepCount: 3,
    needsTools: true,
    stepsKnown: true,
    failureCostly: true,
    spansDomains: false,
    forProgram: false,
    steps: [
      { id: 'order', use: 'find_order', input: '{"number":17}', produces: 'the order', ...notEmpty },
      {
        id: 'parcel',
        use: 'track',
        input: '{"code":"{{steps.order.code}}"}',
        requires: ['order'],
        produces: 'the date',
        ...notEmpty,
      },
      {
        id: 'mail',
        use: 'mail',
        input: '{"to":"{{steps.order.email}}","text":"It arrives on {{steps.parcel.date}}."}',
        requires: ['parcel'],
        produces: 'a sent mail',
        ...unchecked,
      },
    ].map((fields) => ({ ...step, goal: 'tell', ...fields })),
    output: '{{steps.parcel}}',
    outputIsAnswer: false,
    confidence: 0.9,
  },
};

export const complexExample = {
  request: 'Find the best supplier of steel bolts, order 500 if stock is under 100, and report.',
  reply: {
    goals: [
      { id: 'choose', text: 'The best supplier is known' },
      { id: 'buy', text: 'Low stock is refilled and reported' },
    ],
    steps: [
      {
        id: 'found',
        goal: 'choose',
        use: 'suppliers',
        input: '{"part":"steel bolts"}',
        produces: 'suppliers',
        ...notEmpty,
      },
      {
        id: 'quotes',
        goal: 'choose',
        use: 'quote',
        forEach: '{{steps.found}}',
        input: '{"supplier":"{{item}}"}',
        requires: ['found'],
        produces: 'prices',
        ...unchecked,
        options: '{"onError":"continue"}',
      },
      {
        id: 'ratings',
        goal: 'choose',
        use: 'rating',
        forEach: '{{steps.found}}',
        input: '{"supplier":"{{item}}"}',
        requires: ['found'],
        produces: 'ratings',
        ...unchecked,
      },
      {
        id: 'best',
        goal: 'choose',
        input: 'Give only the name of the best supplier.',
        requires: ['quotes', 'ratings'],
        produces: 'a name',
        ...notEmpty,
      },
      { id: 'stock', goal: 'buy', use: 'stock', input: '{"part":"steel bolts"}', produces: 'the count', ...unchecked },
      {
        id: 'order',
        goal: 'buy',
        use: 'purchase',
        input: '{"supplier":"{{steps.best}}","count":500}',
        requires: ['best', 'stock'],
        produces: 'an order',
        ...unchecked,
        options: '{"when":"{{steps.stock.count}} < 100"}',
      },
      {
        id: 'table',
        goal: 'choose',
        use: 'tabulate',
        input: '{"rows":"{{steps.quotes}}"}',
        requires: ['quotes'],
        produces: 'a table',
        ...notEmpty,
      },
      {
        id: 'report',
        goal: 'buy',
        input: 'Report the choice and any order, with the table.',
        requires: ['best', 'order', 'table'],
        produces: 'the report',
        ...notEmpty,
      },
    ].map((fields) => ({ ...step, ...fields })),
    output: '{{steps.report}}',
    outputIsAnswer: true,
  },
};
