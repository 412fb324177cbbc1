import { requireInteger, requireOneOf, UsageError } from "../base/errors.js";
import { CALL_OPTIONS, type CallOptions, type Work } from "../memory/calls.js";
import type { Access } from "../memory/ordering.js";
import { Table } from "../table/table.js";
import { MOST_BATCH_BYTES } from "./contract.js";
import { ROW_FORMATS, type RowFormat } from "./encodings.js";
import { planFor } from "./plan.js";
import { Rows } from "./rows.js";
import { RowWriter } from "./write.js";

export interface ToRowsOptions extends CallOptions {
  readonly format: RowFormat;
  /** The most bytes of rows in one batch. The default is the format's limit, 2³¹ − 1. */
  readonly batchBytes?: number;
}

const OPTIONS = ["format", "batchBytes", ...CALL_OPTIONS];

/** Converts a table to rows, on its device. */
export function toRows(table: Table, options: ToRowsOptions): Promise<Rows> {
  if (!(table instanceof Table)) {
    return Promise.reject(
      new UsageError("toRows takes a table from readCsv, fromArrow or the like"),
    );
  }
  const { runtime, schema } = table;
  const plan = (access: Access): Work<Rows> => {
    const { format, batchBytes = MOST_BATCH_BYTES } = options;
    requireOneOf("format", format, ROW_FORMATS);
    requireInteger("batchBytes", batchBytes, 8, MOST_BATCH_BYTES);
    const writer = new RowWriter(access, table, planFor(schema, format, "write"), batchBytes);
    return async (signal) => new Rows(runtime, format, schema, await writer.write(signal));
  };
  return runtime.calls.run(options, plan, OPTIONS);
}
