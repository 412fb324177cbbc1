import type { ByteSource } from "../io/source.js";
import type { Runtime } from "../memory/runtime.js";
import type { CsvKernels } from "./kernels.js";

export interface Dialect {
  readonly delimiter: string;
}

/** What every stage of one read shares. */
export interface ReadContext {
  readonly runtime: Runtime;
  readonly kernels: CsvKernels;
  readonly source: ByteSource;
  readonly dialect: Dialect;
  readonly chunkBytes: number;
  readonly signal: AbortSignal;
}

/** The start of a record. Lines count from 1, as in an editor. */
export interface Place {
  readonly position: number;
  readonly line: number;
}
