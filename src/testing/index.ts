export { searchTools } from './search-tools.js';
