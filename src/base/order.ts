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
  for (let index = 0; index < length; index++) {
    const key = keys[index] as number;
    order[index] = index;
    if (key < least) least = key;
    if (key > greatest) greatest = key;
  }
  if (isAscending(keys)) return order;

  const radix = 2 ** Math.min(Math.ceil(Math.log2(length)), MOST_DIGIT_BITS);
  const digits = new Int32Array(length);
  const starts = new Int32Array(radix + 1);
  let next = new Int32Array(length);
  // Powers of two keep the products exact.
  const finest = 2 ** -Math.floor(Math.log2(resolution));
  for (let weight = finest; (greatest - least) * weight >= 1; weight /= radix) {
    findDigits(keys, order, least, weight, radix - 1, digits);
    deal(order, digits, starts, next);
    [order, next] = [next, order];
  }
  return order;
}

export function isAscending(keys: Float64Array): boolean {
  for (let index = 1; index < keys.length; index++) {
    if ((keys[index] as number) < (keys[index - 1] as number)) return false;
  }
  return true;
}

// Each loop has one job: where store bypass is off, as in most clouds, joining them is a third slower.
function findDigits(
  keys: Float64Array,
  order: Int32Array,
  least: number,
  weight: number,
  mask: number,
  digits: Int32Array,
): void {
  for (let rank = 0; rank < order.length; rank++) {
    digits[rank] = (((keys[order[rank] as number] as number) - least) * weight) & mask;
  }
}

/** Fills `next` with `order`, sorted by its digits. */
function deal(order: Int32Array, digits: Int32Array, starts: Int32Array, next: Int32Array): void {
  starts.fill(0);
  for (let rank = 0; rank < order.length; rank++) {
    (starts[(digits[rank] as number) + 1] as number)++;
  }
  for (let digit = 1; digit < starts.length; digit++) {
    (starts[digit] as number) += starts[digit - 1] as number;
  }
  for (let rank = 0; rank < order.length; rank++) {
    next[(starts[digits[rank] as number] as number)++] = order[rank] as number;
  }
}

/** The index of the first of `count` ascending values that is at least `least`, or else `count`. */
export function firstFrom(values: Float64Array, least: number, count: number): number {
  let low = 0;
  let high = count;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((values[middle] as number) < least) low = middle + 1;
    else high = middle;
  }
  return low;
}
