import type { DeviceBuffer } from "../memory/buffer.js";
import type { Runtime } from "../memory/runtime.js";
import type { CsvKernels } from "./kernels.js";
import type { Settings } from "./options.js";

/** What every stage of one read shares. */
export interface ReadContext {
  readonly runtime: Runtime;
  readonly kernels: CsvKernels;
  readonly settings: Settings;
  /** The list that `encodeSpellings` makes. */
  readonly spellings: DeviceBuffer;
  readonly signal: AbortSignal;
}
