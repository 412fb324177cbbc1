/**
 * cuDF 26.06 in GB/s: [text on the GPU, from the cached file]. Inference is on, except for the three
 * types that it does not infer. These are quoted from an earlier run on an H100 80GB with the 1 GiB
 * sets; this benchmark does not run cuDF.
 */
export const CUDF_ON_H100: Record<string, readonly [number, number]> = {
  integral: [9.9, 6.7],
  float: [13.9, 8.4],
  decimal: [17.2, 9.2],
  timestamp: [24.7, 11.2],
  duration: [24.0, 10.9],
  string: [28.2, 11.6],
  orders: [9.5, 6.4],
  reviews: [21.2, 10.2],
  wide: [15.4, 8.9],
};
