import { CsvError, readCsv, readCsvBatches, UsageError } from "#colfeed/index.js";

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
  ragged: /the row has \d+ fields?, but/,
  misfit: /does not fit/,
};

function faultOf(error) {
  if (error instanceof UsageError) return { fault: "usage" };
  if (!(error instanceof CsvError)) throw error;
  const { message, line, column } = error;
  const fault = Object.keys(FAULTS).find((name) => FAULTS[name].test(message)) ?? message;
  return { fault, line, ...(column !== undefined && { column }) };
}

function asReferenceTable(columns, skippedRows, options) {
  return {
    columns: columns.map(({ type, values }) => ({ type, values })),
    ...(options?.badRows === "skip" && { skippedRows }),
  };
}

const asInput = (input) => (typeof input === "string" ? Buffer.from(input) : (input.path ?? input));

/** What `read` gives, or its error, in the form that the reference reader gives. */
export async function outcomeOf(input, options) {
  try {
    using table = await readCsv(asInput(input), options);
    return asReferenceTable(await columnsOf(table), table.skippedRows, options);
  } catch (error) {
    return faultOf(error);
  }
}

/** The same through `readCsvBatches`, with the batches joined. */
export async function batchedOutcomeOf(input, options) {
  const parts = [];
  try {
    const batches = readCsvBatches(asInput(input), options);
    for await (const batch of batches) {
      using table = batch;
      parts.push(await columnsOf(table));
    }
    if (new Set(parts.map((part) => part.map(({ type }) => type).join(" "))).size !== 1) {
      throw new Error("the batches do not have exactly one schema");
    }
    const columns = parts[0].map(({ type }, index) => ({
      type,
      values: parts.flatMap((part) => part[index].values),
    }));
    return asReferenceTable(columns, batches.skippedRows, options);
  } catch (error) {
    // Where some type is inferred, a first pass must have found the error.
    if (parts.length > 0 && options?.types === undefined) throw error;
    return faultOf(error);
  }
}

/** All that a read tells its caller, to compare two reads by. */
export async function reportOf(input, options) {
  try {
    using table = await readCsv(asInput(input), options);
    const { dialect, notes, typeReasons, skippedRows } = table;
    return { columns: await columnsOf(table), dialect, notes, typeReasons, skippedRows };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { error: error.message };
  }
}
