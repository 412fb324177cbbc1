/** A struct of u32 fields that kernels and the host share, declared once for both. */
export class KernelRecord<Field extends string> {
  readonly words: number;
  readonly byteLength: number;
  /** The index of each field's word. */
  readonly at: Readonly<Record<Field, number>>;

  constructor(
    private readonly name: string,
    private readonly fields: readonly Field[],
  ) {
    this.words = fields.length;
    this.byteLength = 4 * fields.length;
    this.at = Object.fromEntries(fields.map((field, word) => [field, word])) as typeof this.at;
  }

  declaration(): string {
    return `struct ${this.name} { u32 ${this.fields.join(", ")}; };\n`;
  }

  read(words: Uint32Array): Record<Field, number> {
    const record = {} as Record<Field, number>;
    for (const field of this.fields) record[field] = words[this.at[field]] as number;
    return record;
  }
}

/** Declares each entry as a C++ constant, its name after `prefix`. */
export function declareConstants(prefix: string, values: Record<string, number>): string {
  return Object.entries(values)
    .map(([name, value]) => `constexpr u32 ${prefix}${name} = ${value}u;\n`)
    .join("");
}
