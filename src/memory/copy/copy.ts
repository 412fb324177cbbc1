import { UsageError } from "../../base/errors.js";
import type { Memory } from "../buffer.js";
import type { CallOptions, Enqueue } from "../calls.js";
import { type Place, placeOf } from "../handle.js";
import type { Access } from "../ordering.js";
import type { Runtime } from "../runtime.js";
import { enqueueDirect } from "./direct.js";
import { copyOrdinary } from "./host-array.js";
import { crossingOf } from "./staging.js";

export function copy(
  runtime: Runtime,
  to: Memory,
  from: Memory,
  options: CallOptions,
): Promise<void> {
  return runtime.calls.submit(options, (access) =>
    planCopy(runtime, access, placeOf(runtime, to), placeOf(runtime, from)),
  );
}

/** The one copy routine: all of `from` goes to the front of `room`, by whichever way suits them. */
export function planCopy(runtime: Runtime, access: Access, room: Place, from: Place): Enqueue {
  const { byteLength } = from;
  if (byteLength > room.byteLength) {
    throw new UsageError(`cannot copy ${byteLength} bytes into ${room.byteLength}`);
  }
  const to = room.part(0, byteLength);
  if (Math.abs(to.address - from.address) < byteLength) {
    throw new UsageError("the copy's source and destination overlap");
  }
  access.add(from, "read");
  access.add(to, "write");
  if (!to.isOrdinary && !from.isOrdinary) {
    return (stream) => enqueueDirect(runtime, stream, to, from);
  }
  const crossing = crossingOf(to, from);
  return (stream, signal) => stream.runOnHost([], () => copyOrdinary(runtime, [crossing], signal));
}
