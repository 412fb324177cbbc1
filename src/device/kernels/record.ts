import { roundUp } from "../../base/bytes.js";
import { setWide } from "./slots.js";

export type RecordValues<Field extends string, Wide extends string> = Partial<
  Record<Field | Wide, number>
>;

/** A struct that kernels and the host share, declared once for both: u64s, u32s, then u32 arrays. */
export class KernelRecord<
  Field extends string,
  Wide extends string = never,
  List extends string = never,
> {
  readonly words: number;
  /** The index of each field's first word. */
  readonly at: Readonly<Record<Field | Wide | List, number>>;

  constructor(
    private readonly name: string,
    readonly fields: readonly Field[],
    readonly wideFields: readonly Wide[] = [],
    private readonly arrayLengths = {} as Record<List, number>,
  ) {
    let words = 0;
    const place = (name: string, length: number): [string, number] => {
      words += length;
      return [name, words - length];
    };
    this.at = Object.fromEntries([
      ...wideFields.map((field) => place(field, 2)),
      ...fields.map((field) => place(field, 1)),
      ...Object.entries<number>(arrayLengths).map(([name, length]) => place(name, length)),
    ]) as Record<Field | Wide | List, number>;
    this.words = roundUp(words, wideFields.length > 0 ? 2 : 1);
  }

  declaration(): string {
    const wide = this.wideFields.map((field) => `u64 ${field}; `).join("");
    const arrays = Object.entries(this.arrayLengths).map(([name, length]) => `${name}[${length}]`);
    return `struct ${this.name} { ${wide}u32 ${[...this.fields, ...arrays].join(", ")}; };\n`;
  }

  /** Puts a record at the word `start`. The fields that `values` leaves out are 0. */
  write(words: Uint32Array, start: number, values: RecordValues<Field, Wide>): void {
    for (const field of this.wideFields) setWide(words, start + this.at[field], values[field] ?? 0);
    for (const field of this.fields) words[start + this.at[field]] = values[field] ?? 0;
  }

  /** A record to pass to a kernel by value. */
  argument(values: RecordValues<Field, Wide>): Uint8Array {
    const words = new Uint32Array(this.words);
    this.write(words, 0, values);
    return new Uint8Array(words.buffer);
  }

  writeAll(words: Uint32Array, start: number, all: readonly RecordValues<Field, Wide>[]): void {
    all.forEach((values, index) => void this.write(words, start + index * this.words, values));
  }

  read(words: Uint32Array): Record<Field, number> {
    const record = {} as Record<Field, number>;
    for (const field of this.fields) record[field] = words[this.at[field]] as number;
    return record;
  }
}

/** The u32 that stands for no position. */
export const NONE = 2 ** 32 - 1;

/** Numbers the names from 0. */
export function codesOf<Name extends string>(names: readonly Name[]): Record<Name, number> {
  return Object.fromEntries(names.map((name, code) => [name, code])) as Record<Name, number>;
}

/** Declares each entry as a C++ constant, its name after `prefix`. */
export function declareConstants(prefix: string, values: Record<string, number>): string {
  return Object.entries(values)
    .map(([name, value]) => `constexpr u32 ${prefix}${name} = ${value}u;\n`)
    .join("");
}
