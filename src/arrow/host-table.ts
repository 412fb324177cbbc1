// Tables of apache-arrow and flechette. They are known by their shape, since versions differ.
import { groupsOf } from "../base/bytes.js";
import { requireInteger } from "../base/errors.js";
import { counted } from "../base/text.js";
import { copyOrdinary } from "../memory/copy/host-array.js";
import { HostRange, placeOf } from "../memory/handle.js";
import type { Access } from "../memory/ordering.js";
import type { Span } from "../memory/pool/allocation.js";
import type { Runtime } from "../memory/runtime.js";
import {
  type ArrowArray,
  ArrowColumn,
  type ArrowContents,
  type Slot,
  storageOf,
} from "./arrays.js";
import { Fault } from "./faults.js";
import { type ArrowType, fieldsOf, requireSameType } from "./fields.js";
import { ALLOCATION_BYTES, allocateAll, type Loading, progressTo } from "./loading.js";

/** A table of apache-arrow or flechette, or a record batch of apache-arrow. */
export interface HostTable {
  readonly numRows: number;
  readonly schema: {
    readonly fields: readonly {
      readonly name: string;
      readonly type: { readonly typeId: number };
    }[];
    readonly metadata?: ReadonlyMap<string, string> | null;
  };
}

const NO_BYTES = new Uint8Array();

type Offsets = Int32Array | BigInt64Array;

/** apache-arrow's Data or flechette's Batch. Where they differ, apache-arrow's name comes first. */
interface HostArray {
  readonly type: ArrowType;
  readonly length: number;
  readonly nullCount: number;
  /** Of the bitmaps. A slice's other buffers are slices themselves. */
  readonly offset?: number;
  readonly nullBitmap?: Uint8Array;
  readonly validity?: Uint8Array;
  readonly valueOffsets?: Offsets;
  readonly offsets?: Offsets;
  readonly values?: ArrayBufferView;
  readonly variadicBuffers?: readonly Uint8Array[];
  readonly data?: readonly Uint8Array[];
  readonly dictionary?: HostColumn;
}

interface HostColumn {
  readonly data: readonly HostArray[];
}

interface HostBatch {
  readonly data?: { readonly children?: readonly HostArray[] };
}

interface Shapes extends HostBatch {
  readonly batches?: readonly HostBatch[];
  readonly children?: readonly HostColumn[];
}

interface Upload extends Slot {
  readonly host: HostRange;
}

export function isHostTable(input: unknown): input is HostTable {
  const { schema, batches, children, data } = Object(input) as HostTable & Shapes;
  return Array.isArray(schema?.fields) && Array.isArray(children ?? batches ?? data?.children);
}

function arraysOf(table: Shapes, index: number): readonly HostArray[] {
  if (table.children) return table.children[index]?.data ?? [];
  return (table.batches ?? [table]).flatMap(({ data }) => data?.children?.[index] ?? []);
}

/** Lists a table's buffers, of a slice only what it uses, and then uploads them. */
export class HostReader {
  readonly #contents: ArrowContents;
  readonly #uploads: Upload[] = [];
  /** Slices of one array share what their views point into. */
  readonly #viewed = new Map<Uint8Array, Slot>();
  /** By their first array. A batch's dictionary is often the last batch's, or that and more. */
  readonly #dictionaries = new Map<
    HostArray | undefined,
    { made: ArrowColumn; arrays: HostArray[] }
  >();

  constructor(
    private readonly runtime: Runtime,
    private readonly access: Access,
    table: HostTable,
  ) {
    const { numRows, schema } = table;
    const columns = fieldsOf(schema.fields).map((field, index) => {
      const column = new ArrowColumn(field);
      for (const array of arraysOf(table as Shapes, index)) {
        requireSameType(field.name, schema.fields[index]?.type as ArrowType, array.type);
        this.#add(column, array);
      }
      this.#dictionaries.clear();
      if (column.length === numRows) return column;
      throw new Fault(
        `it has ${counted(column.length, "row")}, and the table has ${numRows}`,
        field.name,
      );
    });
    this.#contents = { columns, metadata: new Map(schema.metadata ?? []) };
  }

  async load(loading: Loading): Promise<ArrowContents> {
    const bytesOf = ({ host }: Upload): number => host.byteLength;
    const total = (uploads: Upload[]): number =>
      uploads.reduce((sum, one) => sum + bytesOf(one), 0);
    const advance = progressTo(loading, total(this.#uploads));
    for (const group of groupsOf(this.#uploads, bytesOf, ALLOCATION_BYTES)) {
      const { spans } = allocateAll(loading, group.map(bytesOf));
      const crossings = group.map((upload, index) => {
        upload.span = spans[index] as Span;
        return { direction: "upload" as const, host: upload.host, span: upload.span };
      });
      await copyOrdinary(this.runtime, crossings, loading.signal);
      advance(total(group));
    }
    return this.#contents;
  }

  #add(column: ArrowColumn, array: HostArray): void {
    if (array.length !== 0) column.add(this.#describe(column, array));
  }

  #describe(column: ArrowColumn, array: HostArray): ArrowArray {
    const { values } = array;
    const length = requireInteger("an array's length", array.length, 0);
    const offset = requireInteger("an array's offset", array.offset ?? 0, 0);
    if (column.field.layout === "null") return { length };
    const { shape, rowBytes } = storageOf(column.field);
    const bits = (bitmap?: ArrayBufferView): Slot =>
      this.#slot(bitmap, Math.floor(offset / 8), Math.ceil((offset + length) / 8));
    const validity = array.nullCount > 0 ? bits(array.nullBitmap ?? array.validity) : undefined;
    const common = { length, firstBit: offset % 8, validity };
    if (shape === "offsets") return { ...common, ...this.#texts(array, rowBytes) };
    const dictionary = array.dictionary && this.#dictionary(column, array.dictionary.data);
    const viewed = shape === "views" ? (array.variadicBuffers ?? array.data ?? []) : undefined;
    return {
      ...common,
      values: rowBytes < 1 ? bits(values) : this.#slot(values, 0, length * rowBytes),
      viewed: viewed?.map((bytes) => this.#sharedSlot(bytes)),
      dictionary,
      entryCount: array.dictionary?.data.reduce((count, { length }) => count + length, 0),
    };
  }

  #texts(array: HostArray, rowBytes: number): Partial<ArrowArray> {
    const { length, values } = array;
    const offsets = array.valueOffsets ?? array.offsets;
    const [first, last] = [Number(offsets?.[0]), Number(offsets?.[length])];
    // Bad offsets go as they are, for the device to find their row.
    const [start, end] = first >= 0 && first <= last ? [first, last] : [0, Infinity];
    return {
      firstOffset: start,
      offsets: this.#slot(offsets, 0, (length + 1) * rowBytes),
      values: this.#slot(values, start, end),
    };
  }

  #dictionary(column: ArrowColumn, arrays: readonly HostArray[]): ArrowColumn {
    let known = this.#dictionaries.get(arrays[0]);
    if (!known?.arrays.slice(0, arrays.length).every((array, index) => array === arrays[index])) {
      known = { made: column.newDictionary(), arrays: [] };
      this.#dictionaries.set(arrays[0], known);
    }
    for (const array of arrays.slice(known.arrays.length)) {
      known.arrays.push(array);
      this.#add(known.made, array);
    }
    return known.made;
  }

  #sharedSlot(bytes: Uint8Array): Slot {
    const slot = this.#viewed.get(bytes) ?? this.#slot(bytes, 0, bytes.length);
    this.#viewed.set(bytes, slot);
    return slot;
  }

  /** As much of the range as there is. Whether that is enough is checked later. */
  #slot(view: ArrayBufferView | null | undefined, start: number, end: number): Slot {
    const length = Math.min(end, view?.byteLength ?? 0) - start;
    const bytes =
      view && length > 0 ? new DataView(view.buffer, view.byteOffset + start, length) : NO_BYTES;
    const place = placeOf(this.runtime, bytes);
    this.access.add(place, "read");
    const upload: Upload = { host: place.isOrdinary ? place : new HostRange(bytes) };
    this.#uploads.push(upload);
    return upload;
  }
}
