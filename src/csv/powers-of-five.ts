// Beyond these powers of ten, every 64-bit significand gives zero or infinity.
const LOWEST_POWER = -342;
const HIGHEST_POWER = 308;

function bitLength(value: bigint): bigint {
  const hex = value.toString(16);
  return BigInt(4 * (hex.length - 1) + 32 - Math.clz32(Number.parseInt(hex.charAt(0), 16)));
}

/** The leading 128 bits of 5^power, rounded as the Eisel-Lemire proof requires. */
function leadingBits(power: number): bigint {
  const five = 5n ** BigInt(Math.abs(power));
  if (power >= 0) return (five << 128n) >> bitLength(five);
  const reciprocal = (1n << (bitLength(five) + 127n)) / five;
  // Where 5^-power fits 64 bits, an exact halfway case needs the reciprocal rounded up.
  return power >= -27 ? reciprocal + 1n : reciprocal;
}

/** The table that kernels/csv/float64.h multiplies by, high half first. */
export function powersOfFiveHeader(): string {
  const rows: string[] = [];
  for (let power = LOWEST_POWER; power <= HIGHEST_POWER; power++) {
    const hex = leadingBits(power).toString(16);
    rows.push(`{0x${hex.slice(0, 16)}ull, 0x${hex.slice(16)}ull}`);
  }
  return `constexpr i32 LOWEST_POWER = ${LOWEST_POWER}, HIGHEST_POWER = ${HIGHEST_POWER};
TABLE u64 POWERS_OF_FIVE[][2] = {${rows.join(",")}};
`;
}
