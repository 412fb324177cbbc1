import { UsageError } from "../../base/errors.js";
import { DeviceBuffer } from "../../memory/buffer.js";
import { CALL_OPTIONS, type CallOptions, type Work } from "../../memory/calls.js";
import type { Access } from "../../memory/ordering.js";
import type { Allocation, Span } from "../../memory/pool/allocation.js";
import type { Runtime } from "../../memory/runtime.js";
import type { CuFileMode } from "../../memory/settings.js";
import { cuFileModeOf, driverFor } from "./driver.js";
import { DEREGISTER_MEMORY, REGISTER_MEMORY } from "./tasks.js";

export interface BufferRegistration extends AsyncDisposable {
  /** False where the device does not use cuFile, and so nothing was done. */
  readonly isRegistered: boolean;
  /** Ends the registration, once the calls made so far have finished with the memory. */
  dispose(): Promise<void>;
}

const registered = new WeakMap<Allocation, Set<Span>>();

export interface RegistrationOptions extends CallOptions {
  /** By default, the device's `files.cuFile`. */
  readonly cuFile?: CuFileMode;
}

const OPTIONS = [...CALL_OPTIONS, "cuFile"];

function registrationMeeting({ owner, offset, byteLength }: Span): Span | undefined {
  for (const span of registered.get(owner) ?? []) {
    if (span.offset < offset + byteLength && offset < span.offset + span.byteLength) return span;
  }
  return undefined;
}

/** cuFile refuses a transfer that crosses a registration's border. */
export function isPartlyRegistered(span: Span): boolean {
  const { offset, byteLength } = registrationMeeting(span) ?? span;
  return span.offset < offset || span.offset + span.byteLength > offset + byteLength;
}

/** The start of the registered buffer that holds `span`, if there is one. */
export function registeredBaseOf(span: Span): number | undefined {
  return registrationMeeting(span)?.address;
}

/**
 * Lets cuFile transfer to and from a buffer without its own intermediate one. That pays for a buffer
 * that is used many times. The memory stays allocated until the registration ends.
 */
export function registerBuffer(
  buffer: DeviceBuffer,
  options: RegistrationOptions = {},
): Promise<BufferRegistration> {
  if (!(buffer instanceof DeviceBuffer)) {
    return Promise.reject(new UsageError("registerBuffer takes a device buffer"));
  }
  const { runtime } = buffer;
  const plan = (access: Access): Work<BufferRegistration> => {
    const mode = cuFileModeOf(runtime, options.cuFile);
    const { span } = buffer;
    reserve(access, span);
    return async () => {
      const driver = await driverFor(runtime, mode);
      const isRegistered = typeof driver !== "string" && span.byteLength > 0;
      const dispose = isRegistered ? await register(runtime, driver.context, span) : async () => {};
      return { isRegistered, dispose, [Symbol.asyncDispose]: dispose };
    };
  };
  return runtime.calls.run(options, plan, OPTIONS);
}

/** No transfer may use the memory while its registration changes. */
function reserve(access: Access, { owner, offset, byteLength }: Span): void {
  access.addRange(owner, offset, offset + byteLength, "write", true);
}

async function register(
  runtime: Runtime,
  context: number,
  span: Span,
): Promise<() => Promise<void>> {
  const { owner, address, byteLength } = span;
  const others = registered.getOrInsert(owner, new Set());
  if (registrationMeeting(span)) throw new UsageError("part of the buffer is registered already");
  const { workers } = runtime.backend;
  const range = { context, address, byteLength };
  await workers.run(REGISTER_MEMORY, range);
  others.add(span);
  const held = span.retain();

  const deregister = async (): Promise<void> => {
    if (!runtime.dependents.delete(dependent)) return;
    using _held = held;
    others.delete(span);
    await workers.run(DEREGISTER_MEMORY, range);
  };
  const dependent = { [Symbol.asyncDispose]: deregister };
  runtime.dependents.add(dependent);
  const plan = (access: Access): Work<void> => {
    reserve(access, span);
    return deregister;
  };
  let ending: Promise<void> | undefined;
  // A device that is closing deregisters by itself.
  return () =>
    (ending ??= runtime.calls.isClosed ? Promise.resolve() : runtime.calls.run({}, plan));
}
