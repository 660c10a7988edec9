import { defineAgent } from 'ynuo';
import { cleanRecords, gatherInformation, makeTable, webCollect } from 'ynuo/tools';

// "true", or origins with commas between them.
const allowed = process.env.YNUO_ALLOW_PRIVATE ?? '';
const collect = webCollect({ allowPrivate: allowed === 'true' || allowed.split(',').filter(Boolean) });

export default defineAgent({
  name: 'compare',
  instructions: `Compare products from their public pages. Collect every page in inputs.sources, and go on if one fails.
Clean the records, then make the table in inputs.format. The table, unchanged, is the output.`,
  tools: [collect, cleanRecords, makeTable],
  templates: [gatherInformation({ name: 'compare', description: 'Compares products from their pages.', collect })],
  memory: true,
});
