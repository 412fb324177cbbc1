const MOST_DIGIT_BITS = 11;

/**
 * The indices of whole numbers, from the least number's to the greatest's. Numbers less than
 * `resolution` apart may come in either order. It is a radix sort, because the built-in sort needs a
 * comparator for this, and is many times slower.
 */
export function ascendingOrder(keys: Float64Array, resolution = 1): Int32Array {
  const { length } = keys;
  let order = new Int32Array(length);
  let least = Infinity;
  let greatest = -Infinity;
  let isSorted = true;
  for (let index = 0; index < length; index++) {
    const key = keys[index] as number;
    order[index] = index;
    if (key < least) least = key;
    if (key < greatest) isSorted = false;
    else greatest = key;
  }
  if (isSorted) return order;

  const radix = 2 ** Math.min(Math.ceil(Math.log2(length)), MOST_DIGIT_BITS);
  const digits = new Uint16Array(length);
  const starts = new Int32Array(radix + 1);
  let next = new Int32Array(length);
  // Powers of two keep the products exact.
  const finest = 2 ** -Math.floor(Math.log2(resolution));
  for (let weight = finest; (greatest - least) * weight >= 1; weight /= radix) {
    countDigits(keys, least, weight, digits, starts);
    for (let rank = 0; rank < length; rank++) {
      const index = order[rank] as number;
      next[(starts[digits[index] as number] as number)++] = index;
    }
    [order, next] = [next, order];
  }
  return order;
}

/** Fills in each key's digit, and where the keys with each digit start. */
function countDigits(
  keys: Float64Array,
  least: number,
  weight: number,
  digits: Uint16Array,
  starts: Int32Array,
): void {
  const mask = starts.length - 2;
  starts.fill(0);
  for (let index = 0; index < keys.length; index++) {
    const digit = (((keys[index] as number) - least) * weight) & mask;
    digits[index] = digit;
    (starts[digit + 1] as number)++;
  }
  for (let digit = 1; digit <= mask; digit++) {
    (starts[digit] as number) += starts[digit - 1] as number;
  }
}
