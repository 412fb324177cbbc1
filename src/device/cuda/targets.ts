import type { KernelTarget } from "../kernels/store.js";
import type { Workers } from "../workers.js";
import { COMPILE } from "./nvrtc.js";
import type { Gpu } from "./tasks.js";

/** The kernels need Volta's independent thread scheduling. */
export const OLDEST_ARCHITECTURE = 70;
const PREBUILT_ARCHITECTURES = [OLDEST_ARCHITECTURE, 75, 80, 86, 90];

export function architectureOf(gpu: Gpu): number {
  return 10 * gpu.major + gpu.minor;
}

function target(workers: Workers, architecture: string, output: "CUBIN" | "PTX"): KernelTarget {
  const options = ["--std=c++17", "--device-as-default-execution-space", `-arch=${architecture}`];
  return {
    suffix: `${architecture}.${output.toLowerCase()}`,
    options,
    compile: (source, outputPath) => workers.run(COMPILE, { source, options, output, outputPath }),
  };
}

function machineCode(workers: Workers, architecture: number): KernelTarget {
  return target(workers, `sm_${architecture}`, "CUBIN");
}

/** The driver compiles this for any later GPU. */
function portableCode(workers: Workers): KernelTarget {
  return target(workers, `compute_${OLDEST_ARCHITECTURE}`, "PTX");
}

export function prebuiltTargets(workers: Workers): KernelTarget[] {
  return [
    ...PREBUILT_ARCHITECTURES.map((each) => machineCode(workers, each)),
    portableCode(workers),
  ];
}

/** What runs on this GPU, best first. Machine code runs on later minor versions of its major. */
export function targetsFor(workers: Workers, gpu: Gpu): [KernelTarget, ...KernelTarget[]] {
  const own = architectureOf(gpu);
  const older = PREBUILT_ARCHITECTURES.filter((each) => each < own && each >= 10 * gpu.major);
  return [
    machineCode(workers, own),
    ...older.reverse().map((each) => machineCode(workers, each)),
    portableCode(workers),
  ];
}
