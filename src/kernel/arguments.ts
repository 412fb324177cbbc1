// Checks a launch's arguments against the kernel's parameters, and encodes them.
import { shown, UsageError } from "../base/errors.js";
import type { Argument, Stream } from "../device/stream.js";
import type { Memory } from "../memory/buffer.js";
import { placeOf, spanOf } from "../memory/handle.js";
import { MirroredArray } from "../memory/mirror.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import { buffersOf, holdColumn, isColumn } from "../table/chunks.js";
import { typeInfo } from "../table/data-type.js";
import { enqueueJoin } from "../table/join.js";
import type { Column } from "../table/types.js";
import { elementName, type Parameter } from "./signature.js";

/** A typed array must be a view of pinned memory. Null is the null pointer. */
export type KernelArgument =
  number | bigint | boolean | Memory | MirroredArray<ArrayBufferView> | Column | null;

/** An argument that needs work on the stream first is a function. */
export type Bound = Argument | ((stream: Stream) => Argument);

export function bind(
  runtime: Runtime,
  access: Access,
  parameter: Parameter,
  value: unknown,
): Bound {
  if (parameter.shape === "value") return encodeValue(parameter, value);
  if (parameter.shape === "column") return bindColumn(runtime, access, parameter, value);
  if (value === null) return 0;
  if (isColumn(value)) throw new UsageError("a column needs a parameter of the type Column<T>");
  const span = placeOf(runtime, value instanceof MirroredArray ? value.onDevice : value);
  if (span.isOrdinary || (span.isPinned && !runtime.backend.kernelsReachPinned)) {
    throw new UsageError("a kernel cannot reach this memory: upload it first");
  }
  const alignment = parameter.kind === "int" ? Math.min(parameter.size, 8) : parameter.size;
  if (span.address % alignment !== 0) {
    throw new UsageError(`the buffer must start on a multiple of ${alignment} bytes`);
  }
  access.add(span, parameter.shape === "input" ? "read" : "update");
  return span;
}

function encodeValue(parameter: Parameter, value: unknown): Argument {
  const { kind, size } = parameter;
  if (kind === "bool" && typeof value === "boolean") return Number(value);
  if (kind === "float" && typeof value === "number") {
    return new Uint8Array((size === 4 ? Float32Array : Float64Array).of(value).buffer);
  }
  if (kind === "int" || kind === "uint") {
    const bits = 8 * size - (kind === "int" ? 1 : 0);
    const isWhole = typeof value === "bigint" || Number.isSafeInteger(value);
    const whole = value as number | bigint;
    if (isWhole && whole < 2 ** bits && whole >= (kind === "int" ? -(2 ** bits) : 0)) {
      if (typeof whole === "number" && whole >= 0 && size <= 8) return whole;
      const words = BigInt64Array.of(BigInt(whole), BigInt(whole) >> 64n);
      return new Uint8Array(words.buffer, 0, Math.max(size, 8));
    }
  }
  throw new UsageError(`expected ${elementName(parameter)}, not ${shown(value)}`);
}

function bindColumn(runtime: Runtime, access: Access, parameter: Parameter, value: unknown): Bound {
  const wanted = elementName(parameter);
  if (!isColumn(value))
    throw new UsageError(`expected a table's column of ${wanted}, not ${shown(value)}`);
  if (elementName(typeInfo(value.type)) !== wanted) {
    throw new UsageError(
      `expected a column of ${wanted}, and ${shown(value.name)} is ${value.type}`,
    );
  }
  for (const buffer of value.chunks.flatMap(buffersOf)) spanOf(runtime, buffer);
  const column = holdColumn(access, value);
  return (stream) => {
    const chunk = enqueueJoin(runtime, stream, column);
    for (const buffer of buffersOf(chunk)) stream.keep(buffer);
    // As ColumnBuffers in kernels/column.h.
    const { values, validity, offsets, length } = chunk;
    const fields = [values.address, validity?.address ?? 0, offsets?.address ?? 0, length];
    return new Uint8Array(BigUint64Array.from(fields, BigInt).buffer);
  };
}
