export { ArrowError } from "./arrow/faults.js";
export { type ArrowInput, type ArrowOptions, type ArrowTable, fromArrow } from "./arrow/read.js";
export {
  ColfeedError,
  CompileError,
  DeviceError,
  DeviceLostError,
  FileError,
  OutOfMemoryError,
  UsageError,
} from "./base/errors.js";
export type { Progress } from "./base/progress.js";
export { type CsvBatches, readCsvBatches } from "./csv/batches.js";
export type { CsvInput, CsvSource } from "./csv/call.js";
export { CsvError } from "./csv/faults.js";
export type { CsvOptions, CsvType, Dialect } from "./csv/options.js";
export { readCsv } from "./csv/read.js";
export type { CsvPlan, PlanFile, PlanPart } from "./csv/split/format.js";
export { type PlanOptions, planCsv } from "./csv/split/plan-csv.js";
export type { CsvTable } from "./csv/table.js";
export type { Geometry, MemoryHandle } from "./device/backend.js";
export type { DeviceName } from "./device/select.js";
export {
  type BufferRegistration,
  type RegistrationOptions,
  registerBuffer,
} from "./io/cufile/registration.js";
export type { FileStats } from "./io/file/counters.js";
export type {
  DeviceFile,
  ReadOptions,
  ReadRangesOptions,
  TransferOptions,
  WriteOptions,
} from "./io/file/file.js";
export type { FileMode } from "./io/file/modes.js";
export { type FileOptions, openFile } from "./io/file/open.js";
export type { Transport } from "./io/file/opened.js";
export type { FileRange, FileRanges } from "./io/file/ranges.js";
export type { ReadRanges } from "./io/file/requests.js";
export type { KernelArgument } from "./kernel/arguments.js";
export { type CompileOptions, compileKernels } from "./kernel/compile.js";
export type { Kernel, LaunchOptions } from "./kernel/kernel.js";
export type { BufferTicket, DeviceBuffer, Memory, PinnedBuffer } from "./memory/buffer.js";
export type { CallOptions } from "./memory/calls.js";
export type { BatchedCopy } from "./memory/copy/batch.js";
export type { Device, DeviceHandle, DeviceStats } from "./memory/device.js";
export type { DeviceEvent, DeviceStream } from "./memory/device-stream.js";
export type { MirroredArray } from "./memory/mirror.js";
export { attachDevice, type DeviceOptions, defaultDevice, openDevice } from "./memory/open.js";
export type { Leak } from "./memory/pool/leaks.js";
export type { PoolStats } from "./memory/pool/pool.js";
export type { CuFileMode, FileSettings, PoolOptions } from "./memory/settings.js";
export type { BufferShare, Share, ShareDescription, SharedRange } from "./memory/share.js";
export type { RowFormat } from "./rows/encodings.js";
export { RowError } from "./rows/faults.js";
export {
  type FromRowsOptions,
  fromRows,
  type RowBatches,
  type RowsInput,
  type RowTable,
  type SparkStream,
} from "./rows/from-rows.js";
export type { RowBatch, Rows } from "./rows/rows.js";
export { type ToRowsOptions, toRows } from "./rows/to-rows.js";
export type { DataType } from "./table/data-type.js";
export { type BufferColumn, tableFromBuffers } from "./table/from-buffers.js";
export type { SharedColumn, TableShare } from "./table/share.js";
export type { ColumnStats } from "./table/stats.js";
export type { ContiguousColumn, Table } from "./table/table.js";
export type { Column, ColumnChunk, Field, RecordBatch, Schema } from "./table/types.js";
