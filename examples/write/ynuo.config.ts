// Needs a model: set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL.
// npx ynuo run --config examples/write/ynuo.config.ts --template write_content \
//   --input 'topic=A notice of planned maintenance' --input 'style=Calm, in three sentences' \
//   --input 'facts=["Sunday 02:00 to 03:00 UTC", "The API is read-only meanwhile"]'
import { defineAgent } from 'ynuo';
import { writeContent } from 'ynuo/tools';

export default defineAgent({
  name: 'write',
  templates: [writeContent({ acceptance: { maxLength: 2000 } })],
});
