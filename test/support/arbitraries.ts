// How many random cases to run, and random CSV for the property tests.
import { deviceName, isSanitized } from "./device.js";

export { PLAIN_DIALECT } from "./arbitraries/dialects.js";
export {
  anyFile,
  csvTable,
  damagedTable,
  dialectSoup,
  longFile,
  mutated,
  quoteSoup,
} from "./arbitraries/files.js";
export { besideHalfway, float32Halfway, floatText } from "./arbitraries/numbers.js";

/** COLFEED_SEED and COLFEED_RUNS (a multiplier) explore beyond the fixed cases. */
export function runs(count) {
  const share = isSanitized ? 0.04 : deviceName === "warps" ? 0.25 : 1;
  return {
    seed: Number(process.env.COLFEED_SEED ?? 1),
    numRuns: Math.ceil(count * share * Number(process.env.COLFEED_RUNS ?? 1)),
  };
}
