const MOST_DIGIT_BITS = 11;

/**
 * The indices of whole numbers, from the least number's to the greatest's. It is a radix sort,
 * because the built-in sort needs a comparator for this, and takes twenty times as long.
 */
export function ascendingOrder(keys: Float64Array): Uint32Array {
  const { length } = keys;
  let order = new Uint32Array(length);
  let [least, greatest, isSorted] = [Infinity, -Infinity, true];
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
  const starts = new Uint32Array(radix + 1);
  let next = new Uint32Array(length);
  for (let weight = 1; (greatest - least) * weight >= 1; weight /= radix) {
    starts.fill(0);
    for (let index = 0; index < length; index++) {
      const digit = (((keys[index] as number) - least) * weight) & (radix - 1);
      digits[index] = digit;
      (starts[digit + 1] as number)++;
    }
    for (let digit = 1; digit < radix; digit++) {
      (starts[digit] as number) += starts[digit - 1] as number;
    }
    for (let rank = 0; rank < length; rank++) {
      const index = order[rank] as number;
      next[(starts[digits[index] as number] as number)++] = index;
    }
    [order, next] = [next, order];
  }
  return order;
}
