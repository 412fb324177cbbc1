/**
 * cuDF 26.06 with inference on, in GB/s: [text on the GPU, from the cached file]. These are quoted
 * from an earlier run on an H100 80GB with the 1 GiB sets; this benchmark does not run cuDF.
 */
export const CUDF_ON_H100: Record<string, readonly [number, number]> = {
  integral: [9.9, 6.7],
  float: [13.9, 8.4],
  string: [28.2, 11.6],
  orders: [9.5, 6.4],
  reviews: [21.2, 10.2],
  wide: [15.4, 8.9],
};
