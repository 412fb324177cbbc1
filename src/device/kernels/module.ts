import { readFileSync } from "node:fs";
import { posix } from "node:path";

/** Kernels that are compiled together, from one source for every device. */
export interface KernelModule<Name extends string = string> {
  readonly name: string;
  readonly kernels: readonly Name[];
  /** One self-contained translation unit. */
  source(): string;
}

const KERNEL_FOLDER = new URL("../../../kernels/", import.meta.url);

/**
 * A module whose source is `kernels/NAME/NAME.cu`. `generated` supplies the headers in that folder
 * that are computed rather than stored.
 */
export function shippedModule<const Name extends string>(
  name: string,
  kernels: readonly Name[],
  generated: () => Record<string, string> = () => ({}),
): KernelModule<Name> {
  let source: string | undefined;
  const assemble = (): string =>
    assembleSource(name, `${name}.cu`, generated()) + exportLines(kernels);
  return { name, kernels, source: () => (source ??= assemble()) };
}

/** A file of `kernels/FOLDER` with its headers in it, since the store's key must cover them all. */
export function assembleSource(
  folder: string,
  file: string,
  generated: Record<string, string>,
): string {
  const read = (path: string): string =>
    generated[posix.relative(folder, path)] ?? readFileSync(new URL(path, KERNEL_FOLDER), "utf8");
  return inlineIncludes(`${folder}/${file}`, read, new Set());
}

export function exportLines(kernels: readonly string[]): string {
  return kernels.map((kernel) => `EXPORT_KERNEL(${kernel})\n`).join("");
}

function inlineIncludes(path: string, read: (path: string) => string, seen: Set<string>): string {
  if (seen.has(path)) return "";
  seen.add(path);
  const lines = read(path)
    .split("\n")
    .map((line, index) => {
      const included = /^#include "(.+)"/.exec(line)?.[1];
      if (!included) return line.startsWith("#pragma once") ? "" : line;
      const text = inlineIncludes(posix.join(posix.dirname(path), included), read, seen);
      return `${text}\n#line ${index + 2} "${path}"`;
    });
  return `#line 1 "${path}"\n${lines.join("\n")}`;
}
