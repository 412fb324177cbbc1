export {
  ColfeedError,
  DeviceError,
  FileError,
  OutOfMemoryError,
  UsageError,
} from "./base/errors.js";
export type { Dialect } from "./csv/context.js";
export { CsvError } from "./csv/faults.js";
export type { CsvOptions, Progress } from "./csv/options.js";
export { type CsvInput, type CsvTable, readCsv } from "./csv/read.js";
export type { DeviceName } from "./device/select.js";
export type { DeviceBuffer } from "./memory/buffer.js";
export {
  type Device,
  type DeviceOptions,
  type DeviceStats,
  defaultDevice,
  openDevice,
} from "./memory/device.js";
export type { PoolStats } from "./memory/pool.js";
export type { CallOptions } from "./memory/runtime.js";
export type { Table } from "./table/table.js";
export type { Column, ColumnChunk, DataType, Field, RecordBatch, Schema } from "./table/types.js";
