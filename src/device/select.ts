import { DeviceError, messageOf, UsageError } from "../base/errors.js";
import { excerpt } from "../base/text.js";
import type { Backend } from "./backend.js";
import { CpuBackend } from "./cpu/backend.js";
import { CudaBackend } from "./cuda/backend.js";
import { discoverGpus } from "./cuda/discover.js";
import type { Workers } from "./workers.js";

export type DeviceName = "auto" | "cpu" | "cuda" | `cuda:${number}`;

export function parseDeviceName(name: string): DeviceName {
  if (/^(auto|cpu|cuda(:\d+)?)$/.test(name)) return name as DeviceName;
  throw new UsageError(`unknown device "${excerpt(String(name))}": use auto, cpu, cuda or cuda:N`);
}

export interface Selection {
  readonly backend: Backend;
  /** Why "auto" did not take a GPU that the machine has. */
  readonly warning?: string;
}

export async function selectBackend(
  name: DeviceName,
  workersFor: (kind: Backend["kind"]) => Workers,
): Promise<Selection> {
  const cpu = (): Backend => new CpuBackend(workersFor("cpu"));
  if (name === "cpu") return { backend: cpu() };

  const workers = workersFor("cuda");
  const { gpus, problem, seemsPresent } = await discoverGpus(workers);
  const ordinal = name.split(":")[1];
  const wanted = gpus.filter((gpu) => ordinal === undefined || gpu.ordinal === Number(ordinal));
  const problems = problem ? [problem] : [];
  if (!problem && wanted.length === 0) {
    problems.push(`the driver sees only ${gpus.map((gpu) => `cuda:${gpu.ordinal}`).join(", ")}`);
  }
  for (const gpu of wanted) {
    try {
      const backend = await CudaBackend.open(workers, gpu);
      if (problems.length === 0) return { backend };
      return { backend, warning: `using ${backend.id}, because ${problems.join("; ")}` };
    } catch (error) {
      problems.push(messageOf(error));
    }
  }

  await workers.close();
  const reason = problems.join("; ");
  if (name !== "auto") throw new DeviceError(`cannot use ${name}: ${reason}`);
  if (!seemsPresent) return { backend: cpu() };
  return { backend: cpu(), warning: `using the CPU, because the GPU is unusable: ${reason}` };
}
