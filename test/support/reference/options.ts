// What the reference reader takes and gives.

export interface ReferenceOptions {
  readonly delimiter?: string;
  readonly quote?: string | null;
  readonly escape?: string;
  readonly comment?: string;
  readonly skipSpaces?: boolean;
  readonly skipRows?: number;
  readonly header?: boolean;
  readonly columns?: readonly (string | number)[];
  readonly types?: string | Readonly<Record<string, string>>;
  readonly nullValues?: readonly string[];
  readonly trueValues?: readonly string[];
  readonly falseValues?: readonly string[];
  readonly decimal?: "." | ",";
  readonly thousands?: string | null;
  readonly dateFormat?: string;
  readonly maxRows?: number;
  readonly badRows?: "error" | "pad" | "skip";
}

export type Cell = string | number | bigint | boolean | Uint8Array | null;

/** One way to read a column. `parse` gives undefined for text that does not fit. */
export interface Reading {
  readonly type: string;
  readonly parse: (text: string) => Cell | undefined;
}

export interface ReferenceFault {
  readonly fault: "empty" | "unclosed" | "broken" | "utf8" | "ragged" | "misfit" | "usage";
  readonly line?: number;
  readonly column?: number;
}
