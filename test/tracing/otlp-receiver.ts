import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const fromOtlp = (value) =>
  value.arrayValue?.values.map(fromOtlp) ?? ('intValue' in value ? Number(value.intValue) : Object.values(value)[0]);

/** An OTLP/HTTP endpoint on loopback that keeps the spans which it is sent. */
export async function startReceiver() {
  const spans = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => '{"resourceSpans":[]}');
    const scopes = JSON.parse(body).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans);
    for (const span of scopes.flatMap((scope) => scope.spans)) {
      const attributes = Object.fromEntries(span.attributes.map(({ key, value }) => [key, fromOtlp(value)]));
      spans.push({ ...span, attributes, start: span.startTimeUnixNano / 1e6, end: span.endTimeUnixNano / 1e6 });
    }
    response.setHeader('content-type', 'application/json').end('{}');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    spans,
    /** All spans of the trace that the task is in. */
    traceOf(taskId) {
      const own = spans.find(({ attributes }) => attributes['ynuo.task.id'] === taskId);
      return spans.filter(({ traceId }) => traceId === own?.traceId);
    },
    close: () => void server.close().closeAllConnections(),
  };
}

/** Each span as the names from its trace's root down to it, sorted. A parent that never arrived shows as `?`. */
export function pathsOf(spans) {
  const pathOf = (span) => {
    if (!span) return '?';
    if (!span.parentSpanId) return span.name;
    return `${pathOf(spans.find(({ spanId }) => spanId === span.parentSpanId))} > ${span.name}`;
  };
  return spans.map(pathOf).sort();
}
