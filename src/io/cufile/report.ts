import { messageOf } from "../../base/errors.js";
import { Workers } from "../../device/workers.js";
import type { Runtime } from "../../memory/runtime.js";
import { driverFor } from "./driver.js";
import { type CuFileLibrary, FIND_LIBRARY } from "./tasks.js";

export interface CuFileReport {
  readonly library: CuFileLibrary | null;
  /** Null unless its driver opened, which needs a GPU. */
  readonly isCompatibilityMode: boolean | null;
  /** Null if "auto" tries it on each file. */
  readonly whyUnused: string | null;
}

/** What can be said without a device. */
export async function findCuFile(): Promise<CuFileReport> {
  const workers = new Workers(1);
  const unopened = { isCompatibilityMode: null, whyUnused: "no device is open" };
  try {
    return { library: (await workers.run(FIND_LIBRARY, undefined)) ?? null, ...unopened };
  } catch (error) {
    return { library: null, ...unopened, whyUnused: messageOf(error) };
  } finally {
    await workers.close();
  }
}

export async function reportCuFile(runtime: Runtime): Promise<CuFileReport> {
  const { library } = await findCuFile();
  const [forced, automatic] = [await driverFor(runtime, "on"), await driverFor(runtime, "auto")];
  return {
    library,
    isCompatibilityMode: typeof forced === "string" ? null : forced.isCompatibilityMode,
    whyUnused: typeof automatic === "string" ? automatic : null,
  };
}
