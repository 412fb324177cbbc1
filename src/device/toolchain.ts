import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { hostCompiler, hostTarget } from "./cpu/compiler.js";
import { discoverGpus } from "./cuda/discover.js";
import { findNvrtc, type NvrtcInfo } from "./cuda/nvrtc.js";
import { targetsFor } from "./cuda/targets.js";
import type { KernelModule } from "./kernels/module.js";
import { findStored } from "./kernels/store.js";
import { Workers } from "./workers.js";

/** What this machine has for running a module's kernels. Null stands for what it lacks. */
export interface Toolchain {
  readonly driver: { readonly cudaVersion: string | null; readonly problem: string | null };
  readonly gpus: readonly {
    readonly id: string;
    readonly name: string;
    readonly capability: string;
    readonly memoryBytes: number;
    readonly kernels: string | null;
  }[];
  readonly cpuKernels: string | null;
  readonly nvrtc: NvrtcInfo | null;
  readonly compiler: string | null;
}

export async function findToolchain(module: KernelModule): Promise<Toolchain> {
  const workers = new Workers(1);
  const { cudaVersion, problem, gpus } = await discoverGpus(workers);
  await workers.close();
  const version = await promisify(execFile)(hostCompiler(), ["--version"]).catch(() => undefined);
  return {
    driver: { cudaVersion: cudaVersion ?? null, problem: problem ?? null },
    gpus: gpus.map((gpu) => ({
      id: `cuda:${gpu.ordinal}`,
      name: gpu.name,
      capability: `${gpu.major}.${gpu.minor}`,
      memoryBytes: gpu.memoryBytes,
      kernels: findStored(module, targetsFor(workers, gpu))[0] ?? null,
    })),
    cpuKernels: findStored(module, [hostTarget()])[0] ?? null,
    nvrtc: findNvrtc() ?? null,
    compiler: version?.stdout.split("\n")[0] ?? null,
  };
}
