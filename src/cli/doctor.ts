import { availableParallelism, tmpdir } from "node:os";
import type { Command } from "commander";
import { formatBytes } from "../base/bytes.js";
import { messageOf } from "../base/errors.js";
import { counted, printable } from "../base/text.js";
import { CSV_MODULE } from "../csv/kernels.js";
import { readCsv } from "../csv/read.js";
import { type DeviceName, parseDeviceName } from "../device/select.js";
import { findToolchain, type Toolchain } from "../device/toolchain.js";
import { type CuFileReport, findCuFile, reportCuFile } from "../io/cufile/report.js";
import type { Rates } from "../io/rates.js";
import type { Device } from "../memory/device.js";
import { openDevice } from "../memory/open.js";
import { deviceOption } from "./input.js";
import { printGrid, printJson } from "./terminal.js";
import { packageVersion } from "./version.js";

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("show what is installed, which device will be used, and why not a faster one")
    .addOption(deviceOption())
    .option(
      "--measure [path]",
      "time the link, and reads of this file or of one made in this folder",
    )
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

interface Findings {
  readonly device: Trial;
  readonly cuFile: CuFileReport;
  readonly rates?: Rates;
}

interface Flags {
  readonly device: string;
  readonly measure?: string | true;
  readonly json?: true;
}

async function doctor(flags: Flags): Promise<void> {
  const name = parseDeviceName(flags.device);
  const toolchain = await findToolchain(CSV_MODULE);
  const findings = await tryDevice(name, flags.measure === true ? tmpdir() : flags.measure);
  const { device, cuFile, rates } = findings;
  if (!device.works) process.exitCode = 1;
  const platform = `${process.platform}-${process.arch}`;
  const host = { colfeed: packageVersion(), node: process.versions.node, platform };
  if (flags.json) {
    printJson({ ...host, cores: availableParallelism(), ...toolchain, ...findings });
    return;
  }
  const cores = counted(availableParallelism(), "core");
  const rows = [
    ["colfeed", `${host.colfeed} on Node ${host.node}, ${platform}, ${cores}`],
    ...describeToolchain(toolchain),
    ...describeCuFile(cuFile),
    ["device", device.works ? `${device.id} (${device.model}) reads CSV` : `${device.error}`],
    ...(device.warning ? [["warning", device.warning]] : []),
    ...(rates ? describeRates(rates) : []),
  ];
  await printGrid(rows.map((row) => row.map(printable)));
}

/** Reads a small file for real, since that is the only proof that the kernels load and run. */
async function tryDevice(name: DeviceName, measured: string | undefined): Promise<Findings> {
  let warning: string | undefined;
  let trial: Trial | undefined;
  try {
    await using device = await openDevice(name, { onWarning: (message) => (warning = message) });
    using table = await readCsv(Buffer.from('a,b\n1,"x"\n'), { device });
    trial = { id: device.id, model: device.model, works: table.numRows === 1, warning };
    const cuFile = await reportCuFile(device.runtime);
    const rates = measured === undefined ? undefined : await measure(device, measured);
    return { device: trial, cuFile, rates };
  } catch (error) {
    if (trial) throw error;
    const device = { works: false, warning, error: messageOf(error) };
    return { device, cuFile: await findCuFile() };
  }
}

async function measure(device: Device, path: string): Promise<Rates> {
  // It brings all of openFile with it, which no other command needs at its start.
  const { measureRates } = await import("../io/rates.js");
  return await measureRates(device, path);
}

function describeCuFile({ library, isCompatibilityMode, whyUnused }: CuFileReport): string[][] {
  const mode = isCompatibilityMode ? "in its compatibility mode" : "with direct storage";
  const found = library && `${library.version} (${library.path})`;
  const opened = isCompatibilityMode === null ? "" : `, ${mode}`;
  const use = "is used for the files that a trial read takes straight to the GPU";
  return [
    ["libcufile", found ? found + opened : "not found; needed only for GPUDirect Storage"],
    ["cuFile", whyUnused ? `is not used by default, because ${whyUnused}` : use],
  ];
}

function describeRates({ link, file }: Rates): string[][] {
  const rate = (value: number): string => `${value.toPrecision(3)} GB/s`;
  return [
    ["link", `${rate(link.upload)} to the device, ${rate(link.download)} back`],
    ["file", `${formatBytes(file.bytes)} in ${file.path}; ${file.transport.reason}`],
    ["file read", `${rate(file.read)}, repeated`],
    ["direct read", file.directRead === null ? "the file refuses O_DIRECT" : rate(file.directRead)],
    ...(file.write === null ? [] : [["file write", `${rate(file.write)}, without sync`]]),
  ];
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
