// Temporal keeps logs and metrics in one Runtime for each process, so the first to install one decides.
import { DefaultLogger, type LogEntry, type Logger, type LogLevel, Runtime } from '@temporalio/worker';
import { messageOf } from '../core/errors.js';
import { clip } from '../core/json.js';
import { isCredential } from '../platform/redaction/credentials.js';
import { scrub } from '../platform/redaction/scrub.js';
import { durationMetrics } from '../runtime/telemetry.js';
import { cannotListen, type ListenAddress } from './settings.js';

interface Telemetry {
  logger: Logger;
  /** Of Temporal's Rust core. */
  coreLevel: LogLevel;
  metrics?: ListenAddress;
  /** Default: Temporal's, which stop every worker. */
  shutdownSignals?: NodeJS.Signals[];
}

const buckets = [5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000, 120_000, 300_000];

/** An idle Runtime is dropped and later made again from its options. `install` would replace those without a word. */
export function hasRuntime(): boolean {
  return Runtime.instantiator !== undefined;
}

export function installRuntime({ logger, coreLevel, metrics, shutdownSignals }: Telemetry): void {
  if (hasRuntime()) return;
  const histogramBucketOverrides = Object.fromEntries(Object.values(durationMetrics).map((name) => [name, buckets]));
  try {
    const runtime = Runtime.install({
      logger,
      shutdownSignals,
      telemetryOptions: {
        logging: { filter: { core: coreLevel }, forward: {} },
        metrics: metrics && { prometheus: { bindAddress: metrics.text, histogramBucketOverrides } },
      },
    });
    // Temporal holds lines back for a moment, to put them in order with its core's.
    process.once('exit', () => runtime.logger.flush?.());
  } catch (error) {
    throw metrics ? cannotListen(metrics, messageOf(error)) : error;
  }
}

/** Installs Ynuo's logs and metrics, unless the process has a Runtime. Returns the logger in force. */
export async function startTelemetry(
  level: LogLevel,
  { metrics, shutdownSignals }: Pick<Telemetry, 'metrics' | 'shutdownSignals'>,
): Promise<Logger> {
  if (!hasRuntime()) {
    const { createLogger } = await import('./telemetry.js');
    // Below its warnings, the core writes several lines for each poll.
    const coreLevel = level === 'TRACE' ? 'DEBUG' : level === 'ERROR' ? 'ERROR' : 'WARN';
    installRuntime({ logger: await createLogger(level), coreLevel, metrics, shutdownSignals });
  }
  const { logger, options } = Runtime.instance();
  const exporter = options.runtimeOptions.metricsExporter;
  if (metrics && !(exporter?.type === 'prometheus' && exporter.socketAddr === metrics.text)) {
    logger.warn(
      `${metrics.source} is ignored, because this process already has a Temporal Runtime. Set metrics there.`,
    );
  }
  return logger;
}

type Fields = Record<string, unknown>;
type Write = (level: LogLevel, time: Date, message: string, fields: Fields) => void;

const maxTextLength = 8_000;
const maxListLength = 50;
const maxDepth = 5;
/** Temporal adds these to an activity's lines. Its token would let a reader complete the activity. */
const omitted = new Set(['taskToken', 'isLocal', 'spanContexts']);
/** Where a line comes from, which a person at a terminal can do without. */
const originFields = new Set([
  ...['sdkComponent', 'namespace', 'taskQueue', 'workflowId', 'workflowRunId', 'workflowType'],
  ...['activityId', 'activityType', 'agent', 'event'],
]);
const unmaskedFields = new Set([
  ...originFields,
  'taskId',
  'stepId',
  'requestId',
  'tool',
  'effect',
  'outcome',
  'role',
  'state',
]);
/** The only fields that a terminal shows of a task's event, since its message says the rest. */
const shownTaskFields = new Set(['taskId', 'stepId', 'requestId', 'durationMs']);
const reservedFields = new Set(['level', 'time', 'msg', 'pid', 'hostname']);

/** Writes to standard error: for a person on a terminal, and otherwise as JSON lines. */
export async function createLogger(level: LogLevel): Promise<Logger> {
  const write = process.stderr.isTTY ? writeReadable : await jsonWriter();
  return new DefaultLogger(level, (entry) => {
    const time = new Date(Number(entry.timestampNanos / 1_000_000n));
    write(entry.level, time, cleanText(entry.message), fieldsOf(entry));
  });
}

function fieldsOf({ message, meta = {} }: LogEntry): Fields {
  // Temporal lists all of a worker's options here, and among them is whatever key a payload codec holds.
  if (message === 'Creating worker') return { taskQueue: meta.taskQueue };
  const kept = Object.entries(meta).filter(([name, value]) => !omitted.has(name) && value !== undefined);
  return Object.fromEntries(
    kept.map(([name, value]) => [
      reservedFields.has(name) ? `_${name}` : name,
      unmaskedFields.has(name) && typeof value === 'string' ? value : clean(value, name, 0),
    ]),
  );
}

/** Cut only after masking, which could miss half a secret. */
function cleanText(text: string): string {
  return clip(scrub(String(text)), maxTextLength);
}

/** Plain, bounded JSON with no credential in it. */
function clean(value: unknown, field: string, depth: number): unknown {
  if (typeof value === 'string') return isCredential(field, value) ? '[REDACTED]' : cleanText(value);
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (ArrayBuffer.isView(value)) return `[${value.byteLength} bytes]`;
  if (depth >= maxDepth) return '[nested]';
  if (Array.isArray(value)) return value.slice(0, maxListLength).map((item) => clean(item, field, depth + 1));
  const parts =
    value instanceof Error
      ? { type: value.name, message: value.message, stack: value.stack || undefined, cause: value.cause }
      : value;
  const entries = Object.entries(parts).slice(0, maxListLength);
  return Object.fromEntries(entries.map(([name, part]) => [name, clean(part, name, depth + 1)]));
}

/** Escapes control characters, so that logged text cannot fake a line or send codes to a terminal. */
function writeLine(line: string): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  process.stderr.write(`${line.replaceAll('\n', '\\n').replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, escaped)}\n`);
}

async function jsonWriter(): Promise<Write> {
  const { pino } = await import('pino');
  const logger = pino(
    { level: 'trace', timestamp: false, formatters: { level: (level) => ({ level }) } },
    { write: (line) => writeLine(line.trimEnd()) },
  );
  return (level, time, message, fields) =>
    logger[level.toLowerCase() as Lowercase<LogLevel>]({ time: time.toISOString(), ...fields }, message);
}

const writeReadable: Write = (level, time, message, fields) => {
  const details = Object.entries(fields)
    .filter(([name]) => (fields.event ? shownTaskFields.has(name) : !originFields.has(name) || name === 'workflowId'))
    .map(([name, value]) => `${name}=${/^[\w./:-]+$/.test(String(value)) ? value : JSON.stringify(value)}`);
  writeLine([`${time.toTimeString().slice(0, 8)} ${level.padEnd(5)} ${message}`, ...details].join('  '));
};
