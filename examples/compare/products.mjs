export const products = [
  {
    name: 'Quillow',
    path: '/products/quillow',
    summary: 'An invented notebook for one.',
    layout: 'table',
    features: { Price: '$4 a month', Storage: '10 GB', 'Offline mode': '✓', 'Single sign-on': '✗', Export: 'Markdown' },
  },
  {
    name: 'Fernpad',
    path: '/products/fernpad',
    summary: 'An invented wiki for teams.',
    layout: 'definitions',
    features: {
      Pricing: '$9 a month',
      'Storage:': '100 GB',
      'Offline Mode': 'Not available',
      'Single Sign On': 'Included',
      'Version history': '90 days',
    },
  },
  {
    name: 'Marrowby',
    path: '/products/marrowby',
    summary: 'An invented company archive.',
    layout: 'list',
    features: {
      Price: '$15 a month',
      Storage: '1 TB',
      'Offline mode': 'Yes',
      'Single sign-on': 'Yes',
      Exports: 'PDF, HTML',
      'Version history': 'Unlimited',
    },
  },
];

export const faults = [
  { path: '/products/fernpad', status: 503, times: 1 },
  { path: '/products/marrowby', movedTo: '/catalog/marrowby' },
];
