// Makes a module of a user's source.
import { CompileError, shown, UsageError } from "../base/errors.js";
import { printable } from "../base/text.js";
import { assembleSource, exportLines, type KernelModule } from "../device/kernels/module.js";
import { signatureHeader } from "./signature.js";

/** The kernel that writes the parameters of the others. */
export const DESCRIBE = "colfeedDescribe";

/** They come ahead of every source, so including them changes nothing. */
const OWN_HEADERS = ["lanes.h", "collectives.h", "column.h"];
/** What they declare is there too. NVRTC has no such files. */
const PROVIDED_HEADERS = ["stdint.h", "cstdint", "math.h", "cmath", "stdio.h", "cuda_runtime.h"];

let prelude: string | undefined;

export function userModule(source: string, kernels: readonly string[], name: string): KernelModule {
  if (typeof source !== "string") throw new UsageError("the source must be a string");
  if (typeof name !== "string") throw new UsageError("the name option takes a string");
  if (!Array.isArray(kernels) || kernels.length === 0) {
    throw new UsageError("compileKernels takes the source, and an array of its kernels' names");
  }
  for (const kernel of kernels) {
    if (typeof kernel === "string" && /^[A-Za-z_]\w*$/.test(kernel)) continue;
    throw new UsageError(`${shown(kernel)} is not the name of a kernel`);
  }

  prelude ??= assembleSource("user", "user.h", { "contract.h": signatureHeader() });
  // No character of the name may end the string or the line that it is put in.
  const file = printable(name).replace(/["\\?]/g, "_");
  const all = [...kernels, DESCRIBE];
  const text = [
    prelude,
    `#line 1 "${file}"`,
    withoutIncludes(source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n"), file),
    '\n#line 1 "the list of kernels"',
    describer(kernels),
    exportLines(all),
  ].join("\n");
  return { name: "user", kernels: all, source: () => text };
}

function describer(kernels: readonly string[]): string {
  const steps = kernels.map(
    (kernel) => `colfeedNext = colfeed::describe(colfeedNext, (decltype(::${kernel})*)0);`,
  );
  return `KERNEL(1) ${DESCRIBE}(colfeed::Parameter* colfeedNext) { if (laneInBlock() == 0) { ${steps.join("\n")} } }`;
}

/** The store's key covers only the source, so a build could outlive a change to a user's header. */
function withoutIncludes(source: string, file: string): string {
  const lines = source.split("\n").map((line, index) => {
    const [, opening, header = ""] = /^\s*#\s*include\s*(["<])([^">]*)/.exec(line) ?? [];
    if (OWN_HEADERS.includes(header) || PROVIDED_HEADERS.includes(header)) return "";
    if (opening !== '"') return line;
    throw new CompileError(
      `${file}:${index + 1}: error: cannot include ${shown(header)}: put its text in the source`,
    );
  });
  return lines.join("\n");
}
