import { CompileError, requireKnownOptions } from "../base/errors.js";
import { unlessAborted } from "../base/lifetime.js";
import type { KernelHandle } from "../device/backend.js";
import { MAX_KERNEL_ARGUMENTS } from "../device/kernels/slots.js";
import type { Device } from "../memory/device.js";
import { defaultDevice, runtimeOf } from "../memory/open.js";
import { RecordArray } from "../memory/record-array.js";
import type { Runtime } from "../memory/runtime.js";
import { Kernel } from "./kernel.js";
import { KINDS, PARAMETER, type Parameter, SHAPES } from "./signature.js";
import { DESCRIBE, userModule } from "./source.js";

export interface CompileOptions {
  /** By default `defaultDevice()`. */
  readonly device?: Device;
  /** What the compiler's messages call the source. */
  readonly name?: string;
  readonly signal?: AbortSignal;
}

const OPTIONS = ["device", "name", "signal"];

/** Compiles CUDA C++ for a device, and resolves to the kernels that are named. */
export async function compileKernels<const Name extends string>(
  source: string,
  names: readonly Name[],
  options: CompileOptions = {},
): Promise<Record<Name, Kernel>> {
  requireKnownOptions(options, OPTIONS);
  const distinct = Array.isArray(names) ? [...new Set<Name>(names)] : names;
  const module = userModule(source, distinct, options.name ?? "kernel.cu");
  const runtime = runtimeOf(options.device) ?? (await defaultDevice()).runtime;
  const compile = async (signal: AbortSignal): Promise<Record<Name, Kernel>> => {
    const handles = await unlessAborted(runtime.kernels(module), signal);
    const signatures = await describe(runtime, handles[DESCRIBE] as KernelHandle, distinct);
    const kernels = distinct.map((name, index) => {
      const parameters = signatures[index] as Parameter[];
      return [name, new Kernel(runtime, name, handles[name] as KernelHandle, parameters)];
    });
    return Object.fromEntries(kernels);
  };
  return runtime.calls.run(options, () => compile, OPTIONS);
}

async function describe(
  runtime: Runtime,
  describer: KernelHandle,
  names: readonly string[],
): Promise<Parameter[][]> {
  using records = new RecordArray(runtime, PARAMETER, names.length * (MAX_KERNEL_ARGUMENTS + 1));
  await using stream = runtime.stream();
  stream.launch(describer, { blocks: 1, bytes: 0 }, [records.onDevice]);
  await records.fetch(stream);

  let next = 0;
  return names.map((name) => {
    const parameters: Parameter[] = [];
    for (;;) {
      const { shape, kind, size } = records.read(next++);
      const parameter = { shape: SHAPES[shape], kind: KINDS[kind], size } as Parameter;
      if (parameter.shape === "end") return parameters;
      parameters.push(parameter);
      if (isPassable(parameter)) continue;
      throw new CompileError(
        `parameter ${parameters.length} of ${name} must be a number, a bool, a pointer or a Column`,
      );
    }
  });
}

function isPassable({ shape, kind }: Parameter): boolean {
  if (shape === "value") return kind !== "other" && kind !== "text";
  return shape !== "column" || kind !== "other";
}
