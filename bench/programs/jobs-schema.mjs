import { z } from 'zod';

export const text = z.string();
export const number = z.number();
export const int = z.number().int();
export const flag = z.boolean();
export const date = z.iso.date();
export const time = z.iso.datetime();
export const decimal = text.regex(/^-?\d+\.\d{2}$/).describe('An amount with two decimals, such as "12.50"');
export const rows = (shape) => z.array(z.object(shape));

const tool = (effect) => (name, description, input, output) => ({
  name,
  description,
  effect,
  input: z.object(input),
  output: output instanceof z.ZodType ? output : z.object(output),
});

export const read = tool('read');
export const write = tool('write');
