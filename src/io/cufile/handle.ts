import { constants } from "node:fs";
import pLimit from "p-limit";
import { KiB } from "../../base/bytes.js";
import type { Span } from "../../memory/pool/allocation.js";
import type { Runtime } from "../../memory/runtime.js";
import type { CuFileMode } from "../../memory/settings.js";
import type { Descriptor } from "../descriptor.js";
import { type FileMode, MODES } from "../file/modes.js";
import type { Verb } from "../file/segments.js";
import { describeFailure, fileError } from "../file-errors.js";
import { type CuFileDriver, driverFor } from "./driver.js";
import { registeredBaseOf } from "./registration.js";
import { type CuFileTarget, DEREGISTER_FILE, READS_DIRECTLY, REGISTER_FILE } from "./tasks.js";

const PROBE_BYTES = 4 * KiB;
/** Transfers through the host share 32 buffers or more, and a batch that needs more hangs. */
const BATCH_LIMIT_THROUGH_HOST = 30;

/** cuFile's statistics are the whole process's. */
const probeTurns = pLimit(1);

/** A file that is registered with cuFile. */
export class CuFileHandle implements AsyncDisposable {
  constructor(
    private readonly runtime: Runtime,
    private readonly driver: CuFileDriver,
    private readonly descriptor: Descriptor,
    private readonly handle: number,
    /** What it is used for. */
    readonly verbs: readonly Verb[],
  ) {}

  targeting(span: Span): CuFileTarget {
    const { context, batchLimit } = this.driver;
    return { context, batchLimit, handle: this.handle, registeredBase: registeredBaseOf(span) };
  }

  async readsDirectly(): Promise<boolean> {
    using scratch = this.runtime.allocate(PROBE_BYTES);
    const { address, byteLength } = scratch;
    const probe = { context: this.driver.context, handle: this.handle, address, byteLength };
    return await probeTurns(() => this.runtime.backend.workers.run(READS_DIRECTLY, probe));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _descriptor = this.descriptor;
    await this.runtime.backend.workers.run(DEREGISTER_FILE, this.handle);
  }
}

export interface Attachment {
  readonly handle?: CuFileHandle;
  readonly reason: string;
}

/** Under "on", it throws if cuFile cannot be used. */
export async function attachCuFile(
  runtime: Runtime,
  file: Descriptor,
  fileMode: FileMode,
  mode: CuFileMode,
): Promise<Attachment> {
  const without = (why: string): Attachment => ({ reason: `cuFile is not used, because ${why}` });
  if (mode !== "off" && fileMode === "a") return without("it cannot append");
  if (mode === "auto" && MODES[fileMode].empties)
    return without('"auto" uses it only to read files that were not emptied');
  const driver = await driverFor(runtime, mode);
  const attached =
    typeof driver === "string"
      ? driver
      : await register(runtime, driver, file, fileMode, mode).catch(describeFailure);
  if (typeof attached !== "string") return attached;
  if (mode === "on") throw fileError(file.path, `cannot open with cuFile: ${attached}`);
  return without(attached);
}

async function register(
  runtime: Runtime,
  driver: CuFileDriver,
  file: Descriptor,
  fileMode: FileMode,
  mode: CuFileMode,
): Promise<Attachment | string> {
  // Direct writes are several times slower on some file systems, so they must be asked for.
  const verbs: Verb[] = mode === "on" && MODES[fileMode].write ? ["read", "write"] : ["read"];
  const { O_RDONLY, O_RDWR, O_DIRECT } = constants;
  const flags = (verbs.includes("write") ? O_RDWR : O_RDONLY) | O_DIRECT;
  const direct = await file.reopen(flags).catch(describeFailure);
  if (typeof direct === "string") return `the file refuses O_DIRECT: ${direct}`;

  let held: AsyncDisposable | undefined = direct;
  try {
    const { context, isCompatibilityMode } = driver;
    const registered = await runtime.backend.workers.run(REGISTER_FILE, { context, fd: direct.fd });
    const batchLimit = Math.min(
      driver.batchLimit,
      mode === "on" ? BATCH_LIMIT_THROUGH_HOST : Infinity,
    );
    const handle = new CuFileHandle(runtime, { ...driver, batchLimit }, direct, registered, verbs);
    held = handle;
    if (mode === "auto" && !(await handle.readsDirectly())) {
      return "a trial read of this file did not go straight to the GPU";
    }
    held = undefined;
    const caveat = isCompatibilityMode ? ", though it is in its compatibility mode" : "";
    const why =
      mode === "on" ? `as asked${caveat}` : "because a trial read went straight to the GPU";
    return { handle, reason: `cuFile is used, ${why}` };
  } finally {
    await held?.[Symbol.asyncDispose]();
  }
}
