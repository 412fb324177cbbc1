import { availableParallelism } from "node:os";
import type { Command } from "commander";
import { formatBytes } from "../base/bytes.js";
import { messageOf } from "../base/errors.js";
import { counted, printable } from "../base/text.js";
import { CSV_MODULE } from "../csv/kernels.js";
import { readCsv } from "../csv/read.js";
import { type DeviceName, parseDeviceName } from "../device/select.js";
import { findToolchain, type Toolchain } from "../device/toolchain.js";
import { openDevice } from "../memory/open.js";
import { deviceOption } from "./input.js";
import { printGrid, printJson } from "./terminal.js";
import { packageVersion } from "./version.js";

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("show what is installed, which device will be used, and why not a faster one")
    .addOption(deviceOption())
    .option("--json", "as JSON")
    .action(doctor);
}

interface Trial {
  readonly id?: string;
  readonly model?: string;
  readonly works: boolean;
  readonly warning?: string;
  readonly error?: string;
}

async function doctor(flags: { device: string; json?: true }): Promise<void> {
  const name = parseDeviceName(flags.device);
  const toolchain = await findToolchain(CSV_MODULE);
  const device = await tryDevice(name);
  if (!device.works) process.exitCode = 1;
  const platform = `${process.platform}-${process.arch}`;
  const host = { colfeed: packageVersion(), node: process.versions.node, platform };
  if (flags.json) {
    printJson({ ...host, cores: availableParallelism(), ...toolchain, device });
    return;
  }
  const cores = counted(availableParallelism(), "core");
  const rows = [
    ["colfeed", `${host.colfeed} on Node ${host.node}, ${platform}, ${cores}`],
    ...describeToolchain(toolchain),
    ["device", device.works ? `${device.id} (${device.model}) reads CSV` : `${device.error}`],
    ...(device.warning ? [["warning", device.warning]] : []),
  ];
  await printGrid(rows.map((row) => row.map(printable)));
}

/** Reads a small file for real, since that is the only proof that the kernels load and run. */
async function tryDevice(name: DeviceName): Promise<Trial> {
  let warning: string | undefined;
  try {
    await using device = await openDevice(name, { onWarning: (message) => (warning = message) });
    using table = await readCsv(Buffer.from('a,b\n1,"x"\n'), { device });
    return { id: device.id, model: device.model, works: table.numRows === 1, warning };
  } catch (error) {
    return { works: false, warning, error: messageOf(error) };
  }
}

function describeToolchain({ driver, gpus, cpuKernels, nvrtc, compiler }: Toolchain): string[][] {
  const optional = "not found; needed only for kernels that are not built";
  return [
    ["driver", driver.problem ?? `supports CUDA ${driver.cudaVersion}`],
    ...gpus.flatMap((gpu) => [
      [
        gpu.id,
        `${gpu.name}, compute capability ${gpu.capability}, ${formatBytes(gpu.memoryBytes)}`,
      ],
      [`${gpu.id} kernels`, gpu.kernels ?? "not built; NVRTC compiles them at first use"],
    ]),
    ["cpu kernels", cpuKernels ?? "not built; the C++ compiler compiles them at first use"],
    ["NVRTC", nvrtc ? `${nvrtc.version} (${nvrtc.path})` : optional],
    ["C++ compiler", compiler ?? optional],
  ];
}
