export const SIGNATURE_BYTES = 8;
export const FILE_MAGIC = "ARROW1";

/** Each has a byte that no CSV header would. */
const SIGNATURES = {
  "an Arrow file": `${FILE_MAGIC}\0\0`,
  "an Arrow stream": "\xff\xff\xff\xff",
  "a Parquet file": "PAR1\x15",
  "a Feather 1 file": "FEA1\0",
};

export type Format = keyof typeof SIGNATURES;

/** What starts with these bytes, if it is Arrow or easily taken for it. */
export function formatOf(front: Uint8Array): Format | undefined {
  const text = String.fromCharCode(...front.subarray(0, SIGNATURE_BYTES));
  return (Object.keys(SIGNATURES) as Format[]).find((format) =>
    text.startsWith(SIGNATURES[format]),
  );
}
