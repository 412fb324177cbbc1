import { execFile } from "node:child_process";
import { DeviceError } from "../../base/errors.js";
import type { KernelTarget } from "../kernels/store.js";

const OPTIONS = [
  "-std=c++17",
  "-O3",
  "-shared",
  "-fPIC",
  "-fvisibility=hidden",
  "-fno-exceptions",
  "-fno-strict-aliasing",
];

export function hostCompiler(): string {
  return process.env.CXX || "c++";
}

/** A shared library for this machine, built by its C++ compiler. */
export function hostTarget(extraOptions: readonly string[] = []): KernelTarget {
  const options = [...OPTIONS, ...extraOptions];
  return {
    suffix: `${process.platform}-${process.arch}.so`,
    options,
    compile: (source, outputPath) =>
      new Promise((resolve, reject) => {
        const args = [...options, "-x", "c++", "-", "-o", outputPath];
        const env = { ...process.env, LC_ALL: "C" }; // The log is searched for an English word.
        const child = execFile(hostCompiler(), args, { env }, (error, _output, log) => {
          if (!error) return resolve(undefined);
          if (/\berror\b/.test(log)) return resolve(log);
          const message =
            error.code === "ENOENT"
              ? `compiling for the CPU needs the C++ compiler "${hostCompiler()}", which is missing: install g++ or clang, or set CXX`
              : `${hostCompiler()} failed: ${error.code ?? error.signal}`;
          reject(new DeviceError(message, { cause: error }));
        });
        // A compiler that stops reading reports the reason through its exit.
        child.stdin?.on("error", () => {}).end(source);
      }),
  };
}
