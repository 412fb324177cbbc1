// Reads an IPC file or stream: gives each column its buffers, and has the bodies loaded.
import { counted } from "../base/text.js";
import type { ReadableSource } from "../io/source.js";
import { ArrowColumn, type ArrowContents, SMALLER_BATCHES, storageOf } from "./arrays.js";
import { type Body, type BodySlot, loadBodies } from "./bodies.js";
import { damaged, Fault } from "./faults.js";
import type { Loading } from "./loading.js";
import { type BatchMessage, findMessages } from "./messages.js";
import type { BatchHeader, SchemaHeader } from "./metadata.js";

/** No buffer vouches for the length of a batch of nulls, and yet it takes memory. */
const MOST_ROWS_WITHOUT_DATA = 2 ** 24;

export async function readIpc(source: ReadableSource, loading: Loading): Promise<ArrowContents> {
  const { schema, batches } = await findMessages(source, loading.signal);
  const collector = new ColumnCollector(schema);
  await loadBodies(
    source,
    batches.map((batch) => collector.add(batch)),
    loading,
  );
  return { columns: collector.columns, metadata: schema.metadata };
}

class ColumnCollector {
  readonly columns: readonly ArrowColumn[];
  readonly #ids: SchemaHeader["dictionaryIds"];
  /** By their dictionary's id: a column that uses it, and what it holds by now. */
  readonly #users = new Map<bigint, ArrowColumn>();
  readonly #dictionaries = new Map<bigint | undefined, ArrowColumn>();

  constructor({ fields, dictionaryIds }: SchemaHeader) {
    this.#ids = dictionaryIds;
    this.columns = fields.map((field, index) => {
      const column = new ArrowColumn(field);
      const id = dictionaryIds[index];
      if (id === undefined) return column;
      const { type, layout } = this.#users.get(id)?.field ?? field;
      if (type !== field.type || layout !== field.layout)
        throw damaged("it shares the dictionary of another type", field.name);
      this.#users.set(id, column);
      return column;
    });
  }

  add({ batch, body }: BatchMessage): Body {
    const { length, nodes, buffers, viewedCounts, codec } = batch;
    const columns = batch.dictionary ? [this.#dictionaryFor(batch.dictionary)] : this.columns;
    const place = `the batch at byte ${body.offset}`;
    const misfit = (): Fault => damaged(`${place} does not fit the schema`);
    if (nodes.length !== columns.length) throw misfit();
    const slots: BodySlot[] = [];
    let [taken, viewsSeen] = [0, 0];

    columns.forEach((column, index) => {
      const { name, layout } = column.field;
      const { length: rows, nullCount } = nodes[index] as (typeof nodes)[number];
      if (rows !== length)
        throw damaged(`it has ${counted(rows, "row")} where ${place} has ${length}`, name);
      const take = (isNeeded = true): BodySlot | undefined => {
        const range = buffers[taken++];
        if (!range) throw misfit();
        if (!isNeeded || length === 0) return undefined;
        const slot = {
          offset: body.offset + range.offset,
          length: range.length,
          column: name,
          span: undefined,
        };
        slots.push(slot);
        return slot;
      };
      const { shape } = storageOf(column.field);
      if (shape === "none") {
        column.add({ length });
        return;
      }
      const validity = take(nullCount > 0);
      const offsets = shape === "offsets" ? take() : undefined;
      const values = take();
      let viewed: BodySlot[] | undefined;
      if (shape === "views") {
        const count = viewedCounts[viewsSeen++] ?? Infinity;
        if (count > buffers.length) throw misfit();
        viewed = Array.from({ length: count }, () => take() as BodySlot);
      }
      const hasEntries = !column.isDictionary && layout !== "null";
      const dictionary = hasEntries ? this.#dictionaries.get(this.#ids[index]) : undefined;
      column.add({
        length,
        nullCount,
        validity,
        offsets,
        values,
        viewed,
        dictionary,
        entryCount: dictionary?.length,
      });
    });
    if (taken !== buffers.length) throw misfit();
    if (length > MOST_ROWS_WITHOUT_DATA && columns.every(({ field }) => field.layout === "null")) {
      throw new Fault(
        `${place} has ${counted(length, "row")} of nothing but nulls: ${SMALLER_BATCHES}`,
      );
    }
    return { offset: body.offset, length: body.length, codec, slots };
  }

  #dictionaryFor({ id, isDelta }: NonNullable<BatchHeader["dictionary"]>): ArrowColumn {
    const user = this.#users.get(id);
    if (!user) throw damaged(`no column uses its dictionary ${id}`);
    const dictionary = isDelta ? this.#dictionaries.get(id) : user.newDictionary();
    if (!dictionary)
      throw damaged("it adds to a dictionary that it does not have", user.field.name);
    this.#dictionaries.set(id, dictionary);
    return dictionary;
  }
}
