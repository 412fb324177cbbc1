// What another process can ask for.
import { constants } from "node:fs";
import { readFile } from "node:fs/promises";
import { Socket } from "node:net";
import { UsageError } from "../base/errors.js";
import { readCsvBatches } from "../csv/batches.js";
import type { CsvOptions } from "../csv/options.js";
import { readCsv } from "../csv/read.js";
import { Descriptor } from "../io/descriptor.js";
import { openFile } from "../io/file/open.js";
import { writeToStream } from "../io/output.js";
import type { Device } from "../memory/device.js";
import type { Share } from "../memory/share.js";

interface CsvCall {
  readonly call: "readCsv";
  readonly paths: readonly string[];
  readonly options: CsvOptions;
}

interface RangesCall {
  readonly call: "readRanges";
  readonly path: string;
  /** A file of doubles, all the offsets and then all the lengths: as JSON they would outlast the read. */
  readonly ranges: string;
}

/** Writes an Arrow stream. */
interface StreamCall extends Omit<CsvCall, "call"> {
  readonly call: "streamCsv";
  readonly pipe: string;
}

export type Call = { readonly version: number } & (CsvCall | RangesCall | StreamCall);

/** The two packages are installed apart, so either may be the older. */
const CALL_VERSION = 1;

interface Result {
  readonly share?: Share;
  readonly notes?: readonly string[];
  readonly skippedRows?: number;
}

export function perform(device: Device, call: Call, signal: AbortSignal): Promise<Result> {
  if (call.version !== CALL_VERSION) {
    throw new UsageError("the Python package and the colfeed command are of different releases");
  }
  switch (call.call) {
    case "readCsv":
      return shareCsv(device, call, signal);
    case "readRanges":
      return shareRanges(device, call, signal);
    case "streamCsv":
      return streamCsv(device, call, signal);
  }
}

async function shareCsv(device: Device, call: CsvCall, signal: AbortSignal): Promise<Result> {
  using table = await readCsv(call.paths, { ...call.options, device, signal });
  const { notes, skippedRows } = table;
  return { share: await table.share({ signal }), notes, skippedRows };
}

async function shareRanges(device: Device, call: RangesCall, signal: AbortSignal): Promise<Result> {
  const { buffer, byteOffset, byteLength } = await readFile(call.ranges, { signal });
  const numbers = new Float64Array(buffer, byteOffset, byteLength / 8);
  const count = numbers.length / 2;
  const ranges = { offsets: numbers.subarray(0, count), lengths: numbers.subarray(count) };
  await using file = await openFile(call.path, { device, signal });
  using read = await file.readRanges(ranges, { signal });
  return { share: await read.buffer.share({ signal }) };
}

async function streamCsv(device: Device, call: StreamCall, signal: AbortSignal): Promise<Result> {
  const { encodeIpc } = await import("../table/ipc.js");
  const { fd } = await Descriptor.open(call.pipe, constants.O_WRONLY);
  const pipe = new Socket({ fd, readable: false, signal }).on("error", () => {});
  try {
    await using batches = readCsvBatches(call.paths, { ...call.options, device, signal });
    await writeToStream(pipe, encodeIpc(batches.inTurn(), "stream", signal));
    return {};
  } finally {
    pipe.destroy();
  }
}
