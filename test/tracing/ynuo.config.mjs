import { trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { defineAgent, defineTool } from 'ynuo';

new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] }).register();

const tool = (name, run) => defineTool({ name, description: name, input: { type: 'object' }, effect: 'read', run });
const echo = tool('echo', (args) => args);
const deadly = tool('deadly', (_, { attempt }) => {
  if (attempt > 1) return trace.getTracer('tool').startSpan('query').end();
  process.kill(process.pid, 'SIGKILL');
});

const helper = defineAgent({
  name: 'helper',
  tools: [deadly],
  templates: { die: { steps: [{ id: 'die', tool: 'deadly' }] } },
});
const templates = { once: { steps: [{ id: 'echo', tool: 'echo' }] } };
export default [defineAgent({ name: 'boss', tools: [echo], team: [helper], templates }), helper];
