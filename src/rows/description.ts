import { requireOneOf, UsageError } from "../base/errors.js";
import {
  frozenSchema,
  isFrozenSchema,
  requireDistinctNames,
  requireField,
  type Schema,
} from "../table/types.js";
import { ROW_FORMATS, type RowFormat } from "./encodings.js";

/** What rows do not say about themselves. */
export interface RowsDescription {
  readonly format: RowFormat;
  readonly schema: Schema;
}

/** A copy that the caller cannot change. */
export function checkDescription({ format, schema }: RowsDescription): RowsDescription {
  requireOneOf("format", format, ROW_FORMATS);
  return { format, schema: isFrozenSchema(schema) ? schema : checkSchema(schema) };
}

export function checkSchema(schema: unknown): Schema {
  if (!Array.isArray(schema) || schema.length === 0 || Array.from(schema).some((field) => !field)) {
    throw new UsageError("the schema must be an array of { name, type }, with at least one");
  }
  for (const field of schema) requireField(field);
  requireDistinctNames(schema);
  return frozenSchema(schema);
}
