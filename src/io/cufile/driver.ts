// Decides whether a device uses cuFile, and opens its driver at first need.
import { existsSync } from "node:fs";
import { messageOf, requireOneOf } from "../../base/errors.js";
import { wordsOfThreads } from "../../base/thread-words.js";
import type { Runtime } from "../../memory/runtime.js";
import { CUFILE_MODES, type CuFileMode } from "../../memory/settings.js";
import { CLOSE_DRIVER, type DriverFacts, FIND_LIBRARY, OPEN_DRIVER } from "./tasks.js";

export interface CuFileDriver extends DriverFacts {
  readonly context: number;
}

/** A string says why there is none. */
export type DriverOrWhyNot = CuFileDriver | string;

const { words: known } = wordsOfThreads("cuFile", 3);
const drivers = new WeakMap<Runtime, Promise<DriverOrWhyNot>>();

export function cuFileModeOf(runtime: Runtime, given: CuFileMode | undefined): CuFileMode {
  return requireOneOf(
    "cuFile",
    given ?? runtime.shared.settings.files?.cuFile ?? "auto",
    CUFILE_MODES,
  );
}

export async function driverFor(runtime: Runtime, mode: CuFileMode): Promise<DriverOrWhyNot> {
  const context = runtime.backend.links?.upload.context;
  if (mode === "off") return "it is turned off";
  if (context === undefined) return "the device is not a GPU";
  const lack = mode === "auto" && lackOfSystem();
  if (lack) return lack;
  const opening = drivers.get(runtime) ?? open(runtime, context);
  drivers.set(runtime, opening);
  const driver = await opening;
  const isOfNoUse = mode === "auto" && typeof driver !== "string" && driver.isCompatibilityMode;
  return isOfNoUse ? "it is in its compatibility mode, which copies through the host" : driver;
}

/** Looks before the library is loaded, since opening its driver takes a third of a second. */
function lackOfSystem(): string | undefined {
  if (!existsSync("/proc/driver/nvidia-fs")) return "the nvidia-fs kernel module is not loaded";
  if (!existsSync("/run/udev")) return "/run/udev is missing, as it is in most containers";
  return undefined;
}

async function open(runtime: Runtime, context: number): Promise<DriverOrWhyNot> {
  const { workers } = runtime.backend;
  try {
    if (!(await workers.run(FIND_LIBRARY, undefined))) {
      return "libcufile.so.0 was not found: install it, or set COLFEED_CUFILE to its path";
    }
    const facts = await workers.run(OPEN_DRIVER, { context, known });
    runtime.dependents.add({ [Symbol.asyncDispose]: () => workers.run(CLOSE_DRIVER, context) });
    return { ...facts, context };
  } catch (error) {
    return messageOf(error);
  }
}
