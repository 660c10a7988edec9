import { pathToFileURL } from 'node:url';
import type { ClientOptions } from '@temporalio/client';
import { type DataConverter, defaultDataConverter } from '@temporalio/common';
import { loadDataConverter } from '@temporalio/common/internal/internal-non-workflow';
import { messageOf, YnuoError } from '../core/errors.js';

type Converters = ClientOptions['dataConverter'];

/** Temporal loads a converter's file with `require`, which webpack and Turbopack replace with one that finds no file. */
export async function loadConverters(given: Converters): Promise<Converters> {
  const { payloadConverterPath, failureConverterPath, ...rest } = (given ?? {}) as DataConverter;
  if (!payloadConverterPath && !failureConverterPath) return given;
  try {
    return loadDataConverter(given as DataConverter);
  } catch {
    return {
      ...defaultDataConverter,
      ...rest,
      payloadCodecs: rest.payloadCodecs ?? [],
      ...(payloadConverterPath && {
        payloadConverter: await importConverter('payloadConverter', payloadConverterPath),
      }),
      ...(failureConverterPath && {
        failureConverter: await importConverter('failureConverter', failureConverterPath),
      }),
    } as Converters;
  }
}

async function importConverter(name: string, path: string): Promise<unknown> {
  try {
    const module = await import(
      /* webpackIgnore: true */ /* turbopackIgnore: true */ /* @vite-ignore */ pathToFileURL(path).href
    );
    const converter = module[name] ?? module.default?.[name];
    if (!converter) throw new Error(`It has no export named "${name}"`);
    return converter;
  } catch (cause) {
    const remedy = 'Give the path of a JavaScript file that is deployed beside the program, and not bundled into it.';
    const hint = name === 'failureConverter' ? ' To encrypt failures, payloadCodecs alone are enough.' : '';
    throw new YnuoError(
      'invalid_options',
      `Cannot load the ${name}Path ${path} (${messageOf(cause)}). ${remedy}${hint}`,
      { cause },
    );
  }
}
