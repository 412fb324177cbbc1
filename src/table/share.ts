// Lays a table out for another process, with each column in one set of buffers.
import { CopyList } from "../memory/copy/copy-list.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import { Share, type SharedRange, type SharePlan } from "../memory/share.js";
import { addValueCopies, planJoin } from "./join.js";
import { Moves, type Room } from "./moves.js";
import type { Column, ColumnBuffers, Field } from "./types.js";

/** Its offsets have 64 bits if its text has 2 GiB or more. */
export interface SharedColumn extends Field, ColumnBuffers<SharedRange> {
  readonly nullCount: number;
}

export interface SharedTable {
  readonly numRows: number;
  readonly columns: readonly SharedColumn[];
}

export type TableShare = Share<SharedTable>;

export function planShare(
  runtime: Runtime,
  numRows: number,
  columns: readonly Column<Span>[],
): SharePlan<TableShare> {
  const moves = new Moves();
  const joins = columns.map((column) => {
    const join = planJoin(moves, column);
    return { ...join, column, values: join.bools ?? moves.room(join.valueBytes) };
  });
  const rangeOf = ({ start, byteLength }: Room): SharedRange => ({ offset: start, byteLength });
  const described = joins.map(
    ({ column: { name, type, nullCount }, values, validity, offsets }) => ({
      name,
      type,
      nullCount,
      values: rangeOf(values),
      ...(validity && { validity: rangeOf(validity) }),
      ...(offsets && { offsets: rangeOf(offsets) }),
    }),
  );
  return {
    byteLength: moves.byteLength,
    fill(stream, memory) {
      using _moved = moves.enqueue(runtime, stream, memory);
      using copies = new CopyList(runtime, columns.length * (columns[0]?.chunks.length ?? 0));
      for (const { column, values, bools } of joins) {
        if (!bools)
          addValueCopies(copies, memory.span.part(values.start, values.byteLength), column);
      }
      copies.enqueue(stream);
    },
    make: (memory) => new Share(memory, { numRows, columns: described }),
  };
}
