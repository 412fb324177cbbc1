// The tables that are converted: random values, of which a tenth are null.
import { randomFillSync, randomInt } from "node:crypto";
import { MiB, rangesOf, roundUp } from "#colfeed/base/bytes.js";
import {
  type DataType,
  type Device,
  type DeviceBuffer,
  type Table,
  tableFromBuffers,
} from "#colfeed/index.js";
import { typeInfo } from "#colfeed/table/data-type.js";
import type { Context } from "../runtime/context.js";

export interface Shape {
  readonly name: string;
  /** The columns cycle through these. */
  readonly types: readonly DataType[];
  readonly columns: number;
  readonly rows: number;
  /** Strings have 0 to this many bytes. */
  readonly longest?: number;
  readonly letters?: string;
}

const INTEGERS: DataType[] = [
  "int8",
  "int32",
  "int16",
  "int64",
  "int32",
  "bool",
  "uint16",
  "uint8",
  "uint64",
];
const WITH_TEXT: DataType[] = [...INTEGERS, "utf8"];
const CONVERTED: DataType[] = ["decimal128(38,2)", "timestamp[ms]", "decimal64(18,2)", "float64"];

export const TARGET_SHAPES: Shape[] = [
  { name: "212 columns", types: INTEGERS, columns: 212, rows: 2 ** 20 },
  { name: "8 int64", types: ["int64"], columns: 8, rows: 2 ** 24 },
  { name: "155 with strings", types: WITH_TEXT, columns: 155, rows: 2 ** 20 },
  { name: "2 columns", types: INTEGERS, columns: 2, rows: 2 ** 26 },
  { name: "5,000 columns", types: INTEGERS, columns: 5000, rows: 45_000 },
  { name: "10 columns", types: INTEGERS, columns: 10, rows: 1000 },
];

export const OTHER_SHAPES: Shape[] = [
  { name: "10 with a string", types: WITH_TEXT, columns: 10, rows: 1000 },
  { name: "2 columns", types: INTEGERS, columns: 2, rows: 2 ** 24 },
  { name: "5,000 columns", types: INTEGERS, columns: 5000, rows: 5700 },
  { name: "5,000 with strings", types: WITH_TEXT, columns: 5000, rows: 30_000 },
  { name: "300 int8", types: ["int8"], columns: 300, rows: 2 ** 20 },
  { name: "40 decimals and times", types: CONVERTED, columns: 40, rows: 2 ** 21 },
  { name: "1 string", types: ["utf8"], columns: 1, rows: 2 ** 24 },
  { name: "30 strings", types: ["utf8"], columns: 30, rows: 2 ** 20 },
  { name: "30 strings, not ASCII", types: ["utf8"], columns: 30, rows: 2 ** 20, letters: "éñßж" },
  { name: "strings to 400 B", types: ["int64", "utf8"], columns: 4, rows: 2 ** 21, longest: 400 },
  { name: "strings to 10 MB", types: ["int64", "utf8"], columns: 2, rows: 200, longest: 1e7 },
  { name: "212 columns", types: INTEGERS, columns: 212, rows: 2 ** 22 },
];

export const INTERFACE_SHAPES: Shape[] = [
  { name: "10 with a string", types: WITH_TEXT, columns: 10, rows: 1000 },
  { name: "155 with strings", types: WITH_TEXT, columns: 155, rows: 2 ** 20 },
  { name: "8 int64", types: ["int64"], columns: 8, rows: 2 ** 23 },
];

const PATTERN_BYTES = 4 * MiB;

/** Repeats a pattern, which is as good as random bytes to a kernel that only moves them. */
async function repeated(device: Device, pattern: DeviceBuffer, to: DeviceBuffer): Promise<void> {
  for (const { offset, length } of rangesOf(to.byteLength, pattern.byteLength)) {
    using from = pattern.slice(0, length);
    using part = to.slice(offset, offset + length);
    await device.copy(part, from);
  }
}

/** Decimals and times stay within what both formats hold. */
function patternFor(type: DataType, letters: string): Uint8Array {
  const { kind, size, unit, precision } = typeInfo(type);
  if (kind === "text") return Buffer.alloc(PATTERN_BYTES, letters);
  const bytes = randomFillSync(new Uint8Array(PATTERN_BYTES));
  return unit || precision ? bytes.map((byte, at) => (at % size < size / 2 ? byte : 0)) : bytes;
}

const NULL_SHARE = 0.1;
const VALIDITY = Uint8Array.from({ length: MiB / 4 }, () =>
  [1, 2, 4, 8, 16, 32, 64, 128].reduce(
    (bits, bit) => bits | (Math.random() < NULL_SHARE ? 0 : bit),
    0,
  ),
);

function validityOf(rows: number): Uint8Array {
  return Buffer.alloc(Math.ceil(rows / 8), VALIDITY.subarray(randomInt(VALIDITY.length / 2)));
}

function offsetsOf({ rows, longest = 32, letters = "a" }: Shape, validity: Uint8Array): Int32Array {
  const unit = Buffer.byteLength(letters) / letters.length;
  const offsets = new Int32Array(rows + 1);
  for (let row = 0, end = 0; row < rows; row++) {
    const isValid = ((validity[row >> 3] as number) >> (row & 7)) & 1;
    end += isValid * unit * Math.floor(Math.random() * (longest / unit + 1));
    offsets[row + 1] = end;
  }
  return offsets;
}

/** The values lie in one allocation, as those of a batch that was read from a file do. */
export async function tableOf({ device, scale }: Context, whole: Shape): Promise<Table> {
  const shape = { ...whole, rows: Math.ceil(whole.rows * scale) };
  const { types, rows, letters = "colfed01" } = shape;
  let size = 0;
  const plans = Array.from({ length: shape.columns }, (_, column) => {
    const type = types[column % types.length] as DataType;
    const validity = validityOf(rows);
    const offsets = type === "utf8" ? offsetsOf(shape, validity) : undefined;
    const bytes =
      offsets?.at(-1) ?? (type === "bool" ? validity.length : rows * typeInfo(type).size);
    const start = size;
    size += roundUp(bytes, 64);
    return { name: `c${column}`, type, validity, offsets, start, bytes };
  });

  using scope = new DisposableStack();
  const all = scope.use(device.allocate(size));
  const patterns = new Map<DataType, DeviceBuffer>();
  for (const type of new Set(types)) {
    patterns.set(type, scope.use(await device.upload(patternFor(type, letters))));
  }
  const columns = [];
  for (const { name, type, validity, offsets, start, bytes } of plans) {
    const values = scope.use(all.slice(start, start + bytes));
    await repeated(device, patterns.get(type) as DeviceBuffer, values);
    columns.push({
      name,
      type,
      values,
      validity: scope.use(await device.upload(validity)),
      offsets: offsets && scope.use(await device.upload(offsets)),
    });
  }
  return await tableFromBuffers(columns, { numRows: rows });
}
