// Random tables for the row formats, from a seed.
import { isText, isUnsigned, NANOSECONDS, precisionOf, unitOf, widthOf } from "./row-reference.js";

export const FIXED_TYPES = [
  ...["bool", "float32", "float64", "date32", "timestamp[us,UTC]"],
  ...[8, 16, 32, 64].flatMap((bits) => [`int${bits}`, `uint${bits}`]),
  ...["s", "ms", "us", "ns"].flatMap((unit) => [`timestamp[${unit}]`, `duration[${unit}]`]),
  ...["decimal32(9,2)", "decimal32(1,0)", "decimal64(18,4)", "decimal64(7,7)"],
  ...["decimal128(38,10)", "decimal128(19,0)", "decimal128(18,2)", "decimal128(5,1)"],
];

/** Whole numbers below a bound. */
export function randomFrom(seed) {
  let state = seed >>> 0;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

/** The values that both formats hold. */
function rangeOf(type) {
  const bits = BigInt(type === "bool" ? 1 : 8 * widthOf(type));
  if (isUnsigned(type)) return [0n, 2n ** bits - 1n];
  let most = 2n ** (bits - 1n) - 1n;
  if (precisionOf(type)) most = 10n ** BigInt(precisionOf(type)) - 1n;
  else if (["s", "ms"].includes(unitOf(type))) most /= NANOSECONDS[unitOf(type)] / 1000n;
  else return [-most - 1n, most];
  return [-most, most];
}

function numberOf(random, type) {
  const [least, most] = rangeOf(type);
  const bits = Array.from({ length: 4 }, () => BigInt(random(2 ** 32))).reduce(
    (a, b) => (a << 32n) | b,
  );
  // Of every length, and often next to a power of two, where a decimal's byte count changes.
  const length = random(most.toString(2).length + 1);
  const magnitude = random(3)
    ? BigInt.asUintN(length, bits)
    : 2n ** BigInt(length) + BigInt(random(3) - 1);
  const value = least < 0n && random(2) ? -magnitude : magnitude;
  const held = value < least ? least : value > most ? most : value;
  return unitOf(type) === "ns" ? held - (held % 1000n) : held;
}

const CHARACTERS = [..."aaaabcdexyz01 \0é日🚀"];

function textOf(random, type, longest) {
  const length = random(random(8) ? Math.min(longest, 20) + 1 : longest + 1);
  if (type === "binary") return Buffer.from(Array.from({ length }, () => random(256)));
  const choices = random(2) ? CHARACTERS.length : 8;
  return Buffer.from(Array.from({ length }, () => CHARACTERS[random(choices)]).join(""));
}

export function sampleOf(types, rowCount, { seed = 1, longest = 40 } = {}) {
  const random = randomFrom(seed);
  const nullShares = types.map(() => [0, 0, 10, 10, 50, 100][random(6)]);
  const cellOf = (type, column) => {
    if (random(100) < nullShares[column]) return null;
    return isText(type) ? textOf(random, type, longest) : numberOf(random, type);
  };
  return { types, rows: Array.from({ length: rowCount }, () => types.map(cellOf)) };
}
