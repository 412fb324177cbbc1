import { constants } from "node:fs";
import { requireKnownOptions, requireOneOf, UsageError } from "../../base/errors.js";
import type { Device } from "../../memory/device.js";
import { defaultDevice, runtimeOf } from "../../memory/open.js";
import type { Runtime } from "../../memory/runtime.js";
import type { CuFileMode } from "../../memory/settings.js";
import { cuFileModeOf } from "../cufile/driver.js";
import { attachCuFile } from "../cufile/handle.js";
import { Descriptor } from "../descriptor.js";
import { describeFailure, fileError, pathOf } from "../file-errors.js";
import { DeviceFile } from "./file.js";
import { type FileMode, MODES } from "./modes.js";
import { type Channels, OpenedFile, type Transport } from "./opened.js";

export interface FileOptions {
  /** By default, `defaultDevice()`. */
  readonly device?: Device;
  /** As in `fopen`. The default is "r". */
  readonly mode?: FileMode;
  /** Read with O_DIRECT, past the page cache. */
  readonly direct?: boolean;
  /** By default, the device's `files.cuFile`. */
  readonly cuFile?: CuFileMode;
  readonly signal?: AbortSignal;
}

const OPTIONS = ["device", "mode", "direct", "cuFile", "signal"];

const { O_RDONLY, O_DIRECT } = constants;
const FILE_MODES = Object.keys(MODES) as FileMode[];

type Choices = Required<Pick<FileOptions, "mode" | "direct" | "cuFile">>;

/** Opens a file for reads and writes to and from a device's memory. */
export async function openFile(file: string | URL, options: FileOptions = {}): Promise<DeviceFile> {
  requireKnownOptions(options, OPTIONS);
  const path = pathOf(file);
  if (path === undefined) throw new UsageError("openFile takes a path or a local file URL");
  const runtime = runtimeOf(options.device) ?? (await defaultDevice()).runtime;
  const { mode = "r", direct = false } = options;
  const choices = {
    mode: requireOneOf("mode", mode, FILE_MODES),
    direct: requireOneOf("direct", direct, [true, false]),
    cuFile: cuFileModeOf(runtime, options.cuFile),
  };
  return await runtime.calls.run(
    options,
    () => (signal) => open(runtime, path, choices, signal),
    OPTIONS,
  );
}

async function open(
  runtime: Runtime,
  path: string,
  choices: Choices,
  signal: AbortSignal,
): Promise<DeviceFile> {
  const { mode } = choices;
  const buffered = await Descriptor.open(path, MODES[mode].flags);
  let channels: Channels;
  try {
    if (buffered.stats.isFIFO()) throw fileError(path, "cannot open: a pipe has no offsets");
    channels = await chooseChannels(runtime, buffered, choices);
  } catch (error) {
    await buffered[Symbol.asyncDispose]();
    throw error;
  }
  const opened = new OpenedFile(runtime, mode, channels);
  try {
    signal.throwIfAborted();
    // Last, so that an open that fails loses nothing. Never a new file: ext4 would flush it on closing.
    if (MODES[mode].empties && opened.hasSize && buffered.stats.size > 0) await buffered.empty();
    return new DeviceFile(opened);
  } catch (error) {
    await opened[Symbol.asyncDispose]();
    throw error;
  }
}

async function chooseChannels(
  runtime: Runtime,
  buffered: Descriptor,
  choices: Choices,
): Promise<Channels> {
  const { handle: cuFile, reason } = await attachCuFile(
    runtime,
    buffered,
    choices.mode,
    choices.cuFile,
  );
  const reasons = [reason];
  let direct: Descriptor | undefined;
  if (choices.direct && MODES[choices.mode].read) {
    try {
      direct = await buffered.reopen(O_RDONLY | O_DIRECT);
      reasons.push("O_DIRECT is used for reads, as asked");
    } catch (error) {
      reasons.push(`O_DIRECT is not used, because the file refuses it: ${describeFailure(error)}`);
    }
  }
  const name: Transport["name"] = cuFile ? "cufile" : direct ? "direct" : "buffered";
  const transport = Object.freeze({ name, reason: reasons.join("; ") });
  return { buffered, direct, cuFile, transport };
}
