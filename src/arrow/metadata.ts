// IPC metadata as plain data, read with apache-arrow's accessors. Nothing in it is trusted.
import { isUtf8 } from "node:buffer";
import type { Block } from "apache-arrow/fb/block";
import type { Buffer as BufferEntry } from "apache-arrow/fb/buffer";
import { Date as DateType } from "apache-arrow/fb/date";
import { Decimal } from "apache-arrow/fb/decimal";
import { DictionaryBatch } from "apache-arrow/fb/dictionary-batch";
import { Duration } from "apache-arrow/fb/duration";
import { Endianness } from "apache-arrow/fb/endianness";
import type { Field } from "apache-arrow/fb/field";
import type { FieldNode } from "apache-arrow/fb/field-node";
import { FloatingPoint } from "apache-arrow/fb/floating-point";
import { Footer } from "apache-arrow/fb/footer";
import { Int } from "apache-arrow/fb/int";
import { Message } from "apache-arrow/fb/message";
import { MessageHeader } from "apache-arrow/fb/message-header";
import { MetadataVersion } from "apache-arrow/fb/metadata-version";
import { RecordBatch } from "apache-arrow/fb/record-batch";
import { Schema } from "apache-arrow/fb/schema";
import { Timestamp } from "apache-arrow/fb/timestamp";
import { Type } from "apache-arrow/fb/type";
import { ByteBuffer, Encoding } from "flatbuffers";
import type { ByteRange } from "../base/bytes.js";
import { CODECS, type Codec } from "./decompress.js";
import { damaged, Fault } from "./faults.js";
import { type ArrowField, type ArrowType, fieldsOf } from "./fields.js";

export interface SchemaHeader {
  readonly fields: readonly ArrowField[];
  readonly dictionaryIds: readonly (bigint | undefined)[];
  readonly metadata: ReadonlyMap<string, string>;
}

export interface BatchHeader {
  readonly length: number;
  readonly nodes: readonly { readonly length: number; readonly nullCount: number }[];
  /** Counted from the start of the body. */
  readonly buffers: readonly ByteRange[];
  readonly viewedCounts: readonly number[];
  readonly codec?: Codec;
  /** If the batch holds a dictionary's entries. */
  readonly dictionary?: { readonly id: bigint; readonly isDelta: boolean };
}

export interface MessageHeaders {
  readonly bodyLength: number;
  readonly schema?: SchemaHeader;
  readonly batch?: BatchHeader;
}

export interface FooterContents {
  readonly schema: SchemaHeader;
  /** Where each message is, its body included. */
  readonly dictionaries: readonly ByteRange[];
  readonly batches: readonly ByteRange[];
}

/** Writers may store a string once for many fields, so more can be read than there is. */
const MOST_REREADS = 16;

/** Refuses to read outside its bytes, or far more than they hold. */
class CheckedBuffer extends ByteBuffer {
  #budget = MOST_REREADS * this.capacity();

  constructor(
    bytes: Uint8Array,
    private readonly place: string,
  ) {
    super(bytes);
  }

  require(isSound: unknown): asserts isSound {
    if (!isSound) throw damaged(`${this.place} makes no sense`);
  }

  present<T>(value: T | null): T {
    this.require(value !== null);
    return value;
  }

  count(value: bigint | number | null): number {
    const count = Number(value);
    this.require(Number.isSafeInteger(count) && count >= 0);
    return count;
  }

  list<Entry, T>(
    length: number,
    at: (index: number) => Entry | null,
    read: (entry: Entry) => T,
  ): T[] {
    const items: T[] = [];
    for (let index = 0; index < length; index++) items.push(read(this.present(at(index))));
    return items;
  }

  override readUint8(at: number): number {
    return super.readUint8(this.#within(at, 1));
  }

  override readUint16(at: number): number {
    return super.readUint16(this.#within(at, 2));
  }

  override readInt32(at: number): number {
    return super.readInt32(this.#within(at, 4));
  }

  override __vector_len(at: number): number {
    const length = super.__vector_len(at);
    this.#within(this.__vector(at), length);
    this.#budget -= length;
    this.require(this.#budget >= 0);
    return length;
  }

  override __string(at: number, encoding?: Encoding): string | Uint8Array {
    this.__vector_len(at);
    return super.__string(at, encoding);
  }

  #within(at: number, length: number): number {
    this.require(at >= 0 && length >= 0 && at + length <= this.capacity());
    return at;
  }
}

export function decodeMessage(bytes: Uint8Array, position: number): MessageHeaders {
  const buffer = new CheckedBuffer(bytes, `the message at byte ${position}`);
  const message = Message.getRootAsMessage(buffer);
  const bodyLength = buffer.count(message.bodyLength());
  const header = <T>(empty: T): T => buffer.present(message.header(empty));
  const kind = message.headerType();
  requireVersion(message.version());
  if (kind === MessageHeader.Schema)
    return { bodyLength, schema: readSchema(buffer, header(new Schema())) };
  if (kind === MessageHeader.RecordBatch) {
    return { bodyLength, batch: readBatch(buffer, header(new RecordBatch()), bodyLength) };
  }
  if (kind !== MessageHeader.DictionaryBatch)
    throw damaged(`the message at byte ${position} is not part of a table`);
  const entries = header(new DictionaryBatch());
  const batch = readBatch(buffer, buffer.present(entries.data()), bodyLength);
  return {
    bodyLength,
    batch: { ...batch, dictionary: { id: entries.id(), isDelta: entries.isDelta() } },
  };
}

export function decodeFooter(bytes: Uint8Array): FooterContents {
  const buffer = new CheckedBuffer(bytes, "its footer");
  const footer = Footer.getRootAsFooter(buffer);
  const rangeOf = (block: Block): ByteRange => ({
    offset: buffer.count(block.offset()),
    length: buffer.count(block.metaDataLength()) + buffer.count(block.bodyLength()),
  });
  return {
    schema: readSchema(buffer, buffer.present(footer.schema())),
    dictionaries: buffer.list(
      footer.dictionariesLength(),
      (at) => footer.dictionaries(at),
      rangeOf,
    ),
    batches: buffer.list(footer.recordBatchesLength(), (at) => footer.recordBatches(at), rangeOf),
  };
}

function requireVersion(version: MetadataVersion): void {
  if (version === MetadataVersion.V4 || version === MetadataVersion.V5) return;
  throw new Fault(`its metadata has version ${version + 1}, and colfeed reads versions 4 and 5`);
}

function readSchema(buffer: CheckedBuffer, schema: Schema): SchemaHeader {
  const described = buffer.list(
    schema.fieldsLength(),
    (at) => schema.fields(at),
    (field) => readField(buffer, field),
  );
  const fields = fieldsOf(described);
  if (schema.endianness() !== Endianness.Little) {
    throw new Fault("it is big-endian, which colfeed does not read", fields[0]?.name);
  }
  const pairs = buffer.list(
    schema.customMetadataLength(),
    (at) => schema.customMetadata(at),
    (pair) =>
      [
        Buffer.from(pair.key(Encoding.UTF8_BYTES) ?? ""),
        Buffer.from(pair.value(Encoding.UTF8_BYTES) ?? ""),
      ] as const,
  );
  // The format asks for text, but pyarrow stores any bytes, and decoding would change them.
  const texts = pairs.filter((pair) => pair.every((bytes) => isUtf8(bytes)));
  const metadata = new Map(texts.map(([key, value]) => [key.toString(), value.toString()]));
  return { fields, dictionaryIds: described.map(({ id }) => id), metadata };
}

function readField(
  buffer: CheckedBuffer,
  field: Field,
): { name: string; type: ArrowType; id?: bigint } {
  const nameBytes = Buffer.from(field.name(Encoding.UTF8_BYTES) ?? "");
  const name = nameBytes.toString();
  if (!isUtf8(nameBytes)) throw new Fault("its name is not valid UTF-8", name);
  const typeId = field.typeType();
  const type = { typeId, ...parametersOf(typeId, (empty) => buffer.present(field.type(empty))) };
  const encoding = field.dictionary();
  if (!encoding) return { name, type };
  const index = encoding.indexType();
  const indices = {
    typeId: Type.Int,
    bitWidth: index?.bitWidth() ?? 32,
    isSigned: index?.isSigned() ?? true,
  };
  return { name, type: { typeId, dictionary: type, indices }, id: encoding.id() };
}

function parametersOf(typeId: Type, as: <T>(empty: T) => T): Partial<ArrowType> {
  switch (typeId) {
    case Type.Int: {
      const int = as(new Int());
      return { bitWidth: int.bitWidth(), isSigned: int.isSigned() };
    }
    case Type.Decimal: {
      const decimal = as(new Decimal());
      return {
        bitWidth: decimal.bitWidth(),
        precision: decimal.precision(),
        scale: decimal.scale(),
      };
    }
    case Type.Timestamp: {
      const timestamp = as(new Timestamp());
      return { unit: timestamp.unit(), timezone: timestamp.timezone() };
    }
    case Type.FloatingPoint:
      return { precision: as(new FloatingPoint()).precision() };
    case Type.Date:
      return { unit: as(new DateType()).unit() };
    case Type.Duration:
      return { unit: as(new Duration()).unit() };
    default:
      return {};
  }
}

function readBatch(buffer: CheckedBuffer, batch: RecordBatch, bodyLength: number): BatchHeader {
  const readNode = (node: FieldNode): BatchHeader["nodes"][number] => ({
    length: buffer.count(node.length()),
    nullCount: buffer.count(node.nullCount()),
  });
  let unclaimed = bodyLength;
  const readRange = (entry: BufferEntry): ByteRange => {
    const length = buffer.count(entry.length());
    const offset = length > 0 ? buffer.count(entry.offset()) : 0;
    // Buffers that overlapped could make a small file ask for any amount of memory.
    unclaimed -= length;
    buffer.require(offset + length <= bodyLength && unclaimed >= 0);
    return { offset, length };
  };
  const compression = batch.compression();
  return {
    length: buffer.count(batch.length()),
    nodes: buffer.list(batch.nodesLength(), (at) => batch.nodes(at), readNode),
    buffers: buffer.list(batch.buffersLength(), (at) => batch.buffers(at), readRange),
    viewedCounts: buffer.list(
      batch.variadicBufferCountsLength(),
      (at) => batch.variadicBufferCounts(at),
      (count) => buffer.count(count),
    ),
    codec: compression ? buffer.present(CODECS[compression.codec()] ?? null) : undefined,
  };
}
