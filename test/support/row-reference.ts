// The two row formats, written the plain way. A cell is null, a Buffer for text, or else a bigint:
// the integer, the ticks, the unscaled value or a float's bits.

export function widthOf(type) {
  if (type === "bool") return 1;
  if (isText(type)) return undefined;
  return /^(timestamp|duration)/.test(type) ? 8 : Number(/\d+/.exec(type)[0]) / 8;
}

export const isText = (type) => type === "utf8" || type === "binary";
export const isUnsigned = (type) => /^(uint|float|bool)/.test(type);
export const precisionOf = (type) => Number(/\((\d+),/.exec(type)?.[1] ?? 0);
export const unitOf = (type) => /\[(\w+)/.exec(type)?.[1];

export function littleEndian(value, bytes) {
  const hex = BigInt.asUintN(8 * bytes, BigInt(value)).toString(16);
  return Buffer.from(hex.padStart(2 * bytes, "0"), "hex").reverse();
}

export const up = (value, multiple) => Math.ceil(value / multiple) * multiple;
const padded = (bytes, size = up(bytes.length, 8)) => Buffer.concat([bytes], size);

export function packed(bits) {
  const bytes = Buffer.alloc(Math.ceil(bits.length / 8));
  bits.forEach((bit, index) => {
    bytes[index >> 3] |= Number(bit) << (index & 7);
  });
  return bytes;
}

function jcudfRow(types, cells) {
  let end = 0;
  const positions = types.map((type) => {
    const at = up(end, widthOf(type) ?? 4);
    end = at + (widthOf(type) ?? 8);
    return at;
  });
  const fixed = Buffer.concat([Buffer.alloc(end), packed(cells.map((cell) => cell !== null))]);
  const texts = [];
  let cursor = fixed.length;
  types.forEach((type, column) => {
    const cell = cells[column];
    if (!isText(type)) {
      fixed.set(littleEndian(cell ?? 0, widthOf(type)), positions[column]);
      return;
    }
    fixed.writeUInt32LE(cursor, positions[column]);
    fixed.writeUInt32LE(cell?.length ?? 0, positions[column] + 4);
    cursor += cell?.length ?? 0;
    if (cell) texts.push(cell);
  });
  return padded(Buffer.concat([fixed, ...texts]));
}

function shortestBigEndian(value) {
  let bytes = 1;
  while (BigInt.asIntN(8 * bytes, value) !== value) bytes++;
  return littleEndian(value, bytes).reverse();
}

export const NANOSECONDS = { s: 10n ** 9n, ms: 10n ** 6n, us: 1000n, ns: 1n };

function unsafeRow(types, cells) {
  const nulls = padded(packed(cells.map((cell) => cell === null)));
  const variable = [];
  let cursor = nulls.length + 8 * types.length;
  const refer = (bytes, room) => {
    variable.push(padded(bytes, room));
    const slot = Buffer.concat([littleEndian(bytes.length, 4), littleEndian(cursor, 4)]);
    cursor += variable.at(-1).length;
    return slot;
  };
  const slots = types.map((type, column) => {
    const cell = cells[column];
    if (type === "uint64" || precisionOf(type) > 18) {
      return refer(cell === null ? Buffer.alloc(0) : shortestBigEndian(cell), 16);
    }
    if (cell === null) return Buffer.alloc(8);
    if (isText(type)) return refer(cell);
    if (unitOf(type)) return littleEndian((cell * NANOSECONDS[unitOf(type)]) / 1000n, 8);
    return padded(littleEndian(cell, precisionOf(type) ? 8 : widthOf(type)));
  });
  return Buffer.concat([nulls, ...slots, ...variable]);
}

export function referenceRows(format, { types, rows }) {
  return rows.map((cells) => (format === "jcudf" ? jcudfRow : unsafeRow)(types, cells));
}

/** How many rows each batch has. */
export function referenceBatches(rows, mostBytes) {
  const counts = [];
  for (let first = 0; first < rows.length; first += counts.at(-1)) {
    let [count, bytes] = [0, 0];
    while (first + count < rows.length && bytes + rows[first + count].length <= mostBytes) {
      bytes += rows[first + count++].length;
    }
    counts.push(first + count === rows.length || count < 32 ? count : count - (count % 32));
  }
  return counts;
}

export function framed(rows) {
  return Buffer.concat(rows.flatMap((row) => [littleEndian(row.length, 4).reverse(), row]));
}
