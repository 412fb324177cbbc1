import { CsvError, readCsv } from "#colfeed/index.js";

const decoder = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });

function bitAt(bits, index) {
  return (bits[index >> 3] >> (index & 7)) % 2 === 1;
}

function unscaledAt({ values, stride }, row) {
  const words = values.subarray(row * stride, (row + 1) * stride);
  return BigInt.asIntN(
    32 * stride,
    words.reduceRight((high, word) => (high << 32n) | BigInt(word), 0n),
  );
}

// From the raw buffers, because Arrow's getters drop a leading U+FEFF and turn dates into times.
function cellsOf(data, type) {
  return Array.from({ length: data.length }, (_, row) => {
    if (data.nullCount > 0 && !bitAt(data.nullBitmap, row)) return null;
    if (type === "bool") return bitAt(data.values, row);
    if (type.startsWith("decimal")) return unscaledAt(data, row);
    if (!data.valueOffsets) return data.values[row];
    const bytes = data.values.subarray(data.valueOffsets[row], data.valueOffsets[row + 1]);
    return type === "utf8" ? decoder.decode(bytes) : bytes;
  });
}

export async function columnsOf(table) {
  const arrow = await table.toArrow();
  return table.schema.map(({ name, type }, index) => {
    const values = arrow.batches.flatMap((batch) => cellsOf(batch.data.children[index], type));
    const nulls = values.filter((value) => value === null).length;
    if (nulls !== table.column(index).nullCount) throw new Error(`wrong null count in ${name}`);
    return { name, type, values };
  });
}

/** Reads text, bytes or `{ path }`, and gives its columns as plain values. */
export async function read(input, options) {
  using table = await readCsv(
    typeof input === "string" ? Buffer.from(input) : (input.path ?? input),
    options,
  );
  return await columnsOf(table);
}

const FAULTS = {
  empty: /is empty/,
  unclosed: /never closed/,
  broken: /after its closing quote/,
  utf8: /not valid UTF-8/,
  ragged: /but the header has/,
};

/** The same, in the form that the reference reader gives. */
export async function outcomeOf(input, options) {
  try {
    return { columns: (await read(input, options)).map(({ type, values }) => ({ type, values })) };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const fault = Object.keys(FAULTS).find((name) => FAULTS[name].test(error.message));
    return { fault, line: error.line, column: error.column };
  }
}
