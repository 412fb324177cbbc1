import { isUint8Array } from "node:util/types";
import type { Work } from "../memory/calls.js";
import { Handle, placeOf } from "../memory/handle.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import { pathOf } from "./file-errors.js";
import { openFileSource } from "./file-source.js";
import { type ByteSource, memorySource } from "./source.js";

/** How to open a call's input, if it is a path, a local file URL, a Uint8Array or a buffer. */
export function planSource(
  runtime: Runtime,
  access: Access,
  input: unknown,
  name: string | undefined,
): Work<ByteSource> | undefined {
  if (input instanceof Handle || isUint8Array(input)) {
    const place = placeOf(runtime, input);
    access.add(place, "read");
    const unnamed = place.isOrdinary || place.isPinned ? "<bytes>" : "<device buffer>";
    return async () => memorySource(runtime, name ?? unnamed, place);
  }
  const path = pathOf(input);
  return path === undefined ? undefined : (signal) => openFileSource(runtime, path, signal);
}
