// The types of a kernel's parameters, as kernels/user/signature.h reports them.
import { codesOf, declareConstants, KernelRecord } from "../device/kernels/record.js";
import { MAX_KERNEL_ARGUMENTS } from "../device/kernels/slots.js";

/** An input is a pointer to const, and an output any other pointer. */
export const SHAPES = ["end", "value", "input", "output", "column"] as const;
export const KINDS = ["other", "bool", "int", "uint", "float", "text"] as const;

export interface Parameter {
  readonly shape: (typeof SHAPES)[number];
  readonly kind: (typeof KINDS)[number];
  /** Of the value or the element. For other types, their alignment. */
  readonly size: number;
}

export const PARAMETER = new KernelRecord("Parameter", ["shape", "kind", "size"]);

export function signatureHeader(): string {
  return [
    '#include "../lanes.h"\nnamespace colfeed {\n',
    declareConstants("", { MAX_KERNEL_ARGUMENTS }),
    declareConstants("SHAPE_", codesOf(SHAPES)),
    declareConstants("KIND_", codesOf(KINDS)),
    PARAMETER.declaration(),
    "}\n",
  ].join("");
}

/** The element's type, in the words of a table's types. */
export function elementName({ kind, size }: Pick<Parameter, "kind" | "size">): string {
  if (kind === "text") return "utf8";
  if (kind === "int" && size === 16) return "decimal128";
  return kind === "bool" ? kind : `${kind}${8 * size}`;
}
