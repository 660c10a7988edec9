export { type CrashReport, type CrashTestOptions, crashTest } from './crash-test.js';
export { createTestEnvironment, type TestEnvironment } from './environment.js';
export {
  type Script,
  type ScriptedModel,
  type ScriptedReply,
  type ScriptedRequest,
  scriptedModel,
} from './scripted-model.js';
export { searchTools } from './search-tools.js';
