// TypeScript never counts a value that is typed by an interface as a `JsonObject`. These types let users give one.
import type { Json, JsonObject } from './json.js';

/** For a field of a declared type, where no type argument can be inferred. */
// biome-ignore lint/suspicious/noExplicitAny: only this index signature accepts an interface.
export type AnyObject = { [key: string]: any };

/** `T` with `never` in place of each part that JSON can't carry. Methods rule out a Date, a Map and a Promise. */
export type JsonParts<T> = T extends Json | undefined
  ? T
  : T extends bigint | symbol | ((...args: never) => unknown)
    ? never
    : { [Key in keyof T]: JsonParts<T[Key]> };

/** For a parameter, from which `T` is inferred. */
export type JsonLike<T> = Json | (T & JsonParts<T>);
export type JsonObjectLike<T> = JsonObject | (T & JsonParts<T> & object);
