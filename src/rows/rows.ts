import type { Table as ArrowTable } from "apache-arrow";
import { UsageError } from "../base/errors.js";
import type { DeviceBuffer } from "../memory/buffer.js";
import type { CallOptions } from "../memory/calls.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { frozenSchema, type Schema } from "../table/types.js";
import type { RowFormat } from "./encodings.js";
import { writeSparkStream } from "./spark-stream.js";
import { metadataOf, tableOfRows } from "./stored.js";

/** Rows back to back. Row `r` is the bytes of `data` from offset `r` up to offset `r + 1`. */
export interface RowBatch<Memory = DeviceBuffer> {
  readonly numRows: number;
  /** 32-bit, from 0 to the size of `data`. */
  readonly offsets: Memory;
  readonly data: Memory;
}

/** A table's rows in a device's memory. */
export class Rows implements Disposable {
  readonly #format: RowFormat;
  readonly #schema: Schema;
  #batches: readonly RowBatch[] | undefined;
  readonly numRows: number;
  /** Of the rows, without their offsets. */
  readonly byteLength: number;

  /** @internal Takes over the batches' buffers. */
  constructor(
    /** @internal */
    readonly runtime: Runtime,
    format: RowFormat,
    schema: Schema,
    batches: readonly RowBatch[],
  ) {
    this.#format = format;
    this.#schema = frozenSchema(schema);
    this.#batches = Object.freeze(batches.map((batch) => Object.freeze(batch)));
    this.numRows = batches.reduce((rows, { numRows }) => rows + numRows, 0);
    this.byteLength = batches.reduce((bytes, { data }) => bytes + data.byteLength, 0);
  }

  get format(): RowFormat {
    return this.#format;
  }

  /** The table's own, before any type was widened. */
  get schema(): Schema {
    return this.#schema;
  }

  /** Their buffers belong to this object. */
  get batches(): readonly RowBatch[] {
    if (!this.#batches) throw new UsageError("the rows were disposed");
    return this.#batches;
  }

  /** Copies the rows to the host, as one binary column with the format and schema as metadata. */
  async toArrow(options: CallOptions = {}): Promise<ArrowTable> {
    using table = tableOfRows(this);
    const onHost = await table.toArrow(options);
    for (const [key, value] of metadataOf(this)) onHost.schema.metadata.set(key, value);
    return onHost;
  }

  /** UnsafeRows as Spark's shuffle writes them, each after its size, in one buffer. */
  toSparkStream(options: CallOptions = {}): Promise<DeviceBuffer> {
    return this.runtime.calls.run(options, (access) => {
      if (this.format !== "unsaferow") throw new UsageError("Spark's stream holds only unsaferow");
      const batches = this.batches.map((batch) => holdRows(access, batch));
      return (signal) => writeSparkStream(this.runtime, batches, signal);
    });
  }

  dispose(): void {
    for (const { offsets, data } of this.#batches ?? []) {
      offsets.dispose();
      data.dispose();
    }
    this.#batches = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

function holdRows(access: Access, { numRows, offsets, data }: RowBatch): RowBatch<Span> {
  access.add(offsets.span, "read");
  access.add(data.span, "read");
  return { numRows, offsets: offsets.span, data: data.span };
}
