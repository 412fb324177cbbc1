// Small arbitraries that the others are put together from.
import * as fc from "fast-check";

export const oneOf = (...values) => fc.constantFrom(...values);
export const between = (min, max) => fc.integer({ min, max });

/** Each part is an arbitrary or a string. */
export const joined = (...parts) =>
  fc
    .tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part)))
    .map((all) => all.join(""));

export const textFrom = (units, minLength, maxLength) =>
  fc.string({ unit: oneOf(...units), minLength, maxLength, size: "max" });

export const digits = (minLength, maxLength) => textFrom("01234567890099", minLength, maxLength);

/** `weight` usual values for each rare one. */
export const mostly = (usual, rare, weight) =>
  fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });

/** An option that is given about once in `count` times. */
export const onceIn = (count, value) => mostly(fc.constant(undefined), value, count - 1);

/** A kind of column: its values, and the types that may be given to it. */
export const kind = (values, types) => ({ values, types });
