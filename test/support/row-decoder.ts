// Reads untrusted rows the plain way, into the cells of row-reference.ts.
import { isUtf8 } from "node:buffer";
import {
  isText,
  isUnsigned,
  NANOSECONDS,
  precisionOf,
  unitOf,
  up,
  widthOf,
} from "./row-reference.js";

const BAD = Symbol("bad");
const isWide = (type) => type === "uint64" || precisionOf(type) > 18;

function layoutOf(format, types) {
  const isSpark = format === "unsaferow";
  const nullBytes = Math.ceil(types.length / 8);
  let end = isSpark ? nullBytes : 0;
  const slots = types.map((type) => {
    const at = up(end, isSpark ? 8 : (widthOf(type) ?? 4));
    end = at + (isSpark ? 8 : (widthOf(type) ?? 8));
    return at;
  });
  const fixedBytes = isSpark ? end : end + nullBytes;
  const onlySize = up(fixedBytes + (isSpark ? 16 * types.filter(isWide).length : 0), 8);
  const isSize = (size) =>
    types.some(isText) ? size >= fixedBytes && size % 8 === 0 : size === onlySize;
  return { isSpark, slots, nullsAt: isSpark ? 0 : end, fixedBytes, isSize };
}

function bigEndian(bytes, isSigned) {
  const value = BigInt(`0x${bytes.toString("hex")}`);
  return isSigned ? BigInt.asIntN(8 * bytes.length, value) : value;
}

function numberIn(row, at, type, isSpark) {
  const isWidened = isSpark && type.startsWith("uint");
  const width = isSpark && precisionOf(type) ? 8 : widthOf(type) * (isWidened ? 2 : 1);
  return bigEndian(Buffer.from(row.subarray(at, at + width)).reverse(), !isUnsigned(type));
}

function fitted(value, type, isSpark) {
  if (type === "bool") return BigInt(value !== 0n);
  if (precisionOf(type)) {
    const bound = 10n ** BigInt(precisionOf(type));
    return -bound < value && value < bound ? value : BAD;
  }
  if (isUnsigned(type)) return BigInt.asUintN(8 * widthOf(type), value) === value ? value : BAD;
  if (!isSpark || !unitOf(type)) return value;
  const ticks = (value * 1000n) / NANOSECONDS[unitOf(type)];
  const isExact = ticks * NANOSECONDS[unitOf(type)] === value * 1000n;
  return isExact && BigInt.asIntN(64, ticks) === ticks ? ticks : BAD;
}

function cellIn(row, type, column, { isSpark, slots, nullsAt, fixedBytes }) {
  const bit = (row[nullsAt + (column >> 3)] >> (column & 7)) & 1;
  if (bit === Number(isSpark)) return null;
  const at = slots[column];
  if (!isText(type) && !(isSpark && isWide(type))) {
    return fitted(numberIn(row, at, type, isSpark), type, isSpark);
  }
  const [offset, length] = (isSpark ? [at + 4, at] : [at, at + 4]).map((i) => row.readUInt32LE(i));
  if (offset + length > row.length || (length > 0 && offset < fixedBytes)) return BAD;
  const bytes = row.subarray(offset, offset + length);
  if (isText(type)) return type === "binary" || isUtf8(bytes) ? bytes : BAD;
  if (length < 1 || length > 16 || offset % 8 !== 0) return BAD;
  return fitted(bigEndian(bytes, true), type, isSpark);
}

/** `parts` has each row's bytes, or null for one that cannot be found. */
function decode(types, layout, parts) {
  const rows = [];
  for (const part of parts) {
    if (!part || !layout.isSize(part.length)) return { badRow: rows.length, columns: [undefined] };
    const cells = types.map((type, column) => cellIn(part, type, column, layout));
    const columns = cells.flatMap((cell, column) => (cell === BAD ? `c${column}` : []));
    if (columns.length > 0) return { badRow: rows.length, columns };
    rows.push(cells);
  }
  return { rows };
}

/** Either `{ rows }`, or the first `badRow` and the `columns` that are at fault in it. */
export function decodeBatches(format, types, batches) {
  const parts = batches.flatMap(({ offsets, data }) =>
    Array.from(offsets.subarray(1), (end, row) => {
      const start = offsets[row];
      const isInside = start >= 0 && start <= end && end <= data.length;
      const hasGap = (row === 0 && start > 0) || (row === offsets.length - 2 && end < data.length);
      return isInside && !hasGap ? data.subarray(start, end) : null;
    }),
  );
  return decode(types, layoutOf(format, types), parts);
}

export function decodeStream(types, stream) {
  const parts = [];
  for (let rest = stream; rest.length > 0 && !rest.equals(Buffer.alloc(4, 0xff));) {
    const end = rest.length < 4 ? Infinity : 4 + rest.readUInt32BE();
    parts.push(end <= rest.length ? rest.subarray(4, end) : null);
    rest = rest.subarray(end);
  }
  return decode(types, layoutOf("unsaferow", types), parts);
}
