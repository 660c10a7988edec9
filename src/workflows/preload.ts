// Runs once for all workflows of Ynuo's own bundle, and never in a bundle that holds a user's workflows.

// Temporal would otherwise evaluate every module again for each workflow. So none of them may keep state.
import './index.js';

// For the query `__stack_trace`, Temporal takes a stack trace of every promise, which was most of a workflow's time.
Reflect.set(Error, 'stackTraceLimit', undefined);
