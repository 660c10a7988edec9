// Temporal keeps logs and metrics in one Runtime for each process, so the first to install one decides.
import { type Logger, type LogLevel, Runtime } from '@temporalio/worker';
import { messageOf } from '../core/errors.js';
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
    const { createLogger } = await import('./logger.js');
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
