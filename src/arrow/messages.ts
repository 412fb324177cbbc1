// Finds the messages of an IPC file or stream, without reading their bodies.
import { setImmediate } from "node:timers/promises";
import { type ByteRange, KiB, MiB } from "../base/bytes.js";
import type { ByteSource } from "../io/source.js";
import { damaged, Fault } from "./faults.js";
import {
  type BatchHeader,
  decodeFooter,
  decodeMessage,
  type MessageHeaders,
  type SchemaHeader,
} from "./metadata.js";
import { FILE_MAGIC, formatOf, SIGNATURE_BYTES } from "./signature.js";

export interface BatchMessage {
  readonly batch: BatchHeader;
  readonly body: ByteRange;
}

export interface Messages {
  readonly schema: SchemaHeader;
  /** Dictionaries come before the batches that use them. */
  readonly batches: readonly BatchMessage[];
}

interface Message extends MessageHeaders {
  readonly bodyStart: number;
  readonly end: number;
}

const CONTINUATION = -1;
const PREFIX_BYTES = 8;
/** The footer's length and the magic. */
const TAIL_BYTES = 4 + FILE_MAGIC.length;
const MOST_PADDING = 64;
const LEAST_WINDOW = 16 * KiB;
const MOST_WINDOW = 2 * MiB;
/** Reading this much for nothing costs about as long as another read. */
const NEAR_BYTES = 128 * KiB;

export async function findMessages(source: ByteSource, signal: AbortSignal): Promise<Messages> {
  const reader = new MessageReader(source, signal);
  const format = formatOf(await source.peek(0, SIGNATURE_BYTES, signal));
  if (format === "an Arrow file") return await readFile(reader, source.size);
  if (format === "an Arrow stream") return await readStream(reader, source.size);
  if (format)
    throw new Fault(`it is ${format}, which colfeed does not read: save it as Arrow (Feather 2)`);
  throw new Fault(source.size === 0 ? "it is empty" : "it is not an Arrow file or stream");
}

class MessageReader {
  #window: Buffer = Buffer.alloc(0);
  #start = 0;

  constructor(
    private readonly source: ByteSource,
    private readonly signal: AbortSignal,
  ) {}

  /** Reads ahead more and more while what is wanted lies close together. */
  async bytes(position: number, length: number): Promise<Buffer> {
    this.#requireSize(position + length);
    const past = this.#start + this.#window.length;
    if (position < this.#start || position + length > past) {
      await setImmediate();
      this.signal.throwIfAborted();
      const isNear = position >= this.#start && position < past + NEAR_BYTES;
      const ahead = isNear ? Math.min(2 * this.#window.length, MOST_WINDOW) : 0;
      const bytes = await this.source.peek(
        position,
        Math.max(length, ahead, LEAST_WINDOW),
        this.signal,
      );
      this.#window = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      this.#start = position;
    }
    return this.#window.subarray(position - this.#start, position - this.#start + length);
  }

  /** The end of a stream is a message with nothing in it. */
  async message(position: number): Promise<Message> {
    const prefix = await this.bytes(position, PREFIX_BYTES);
    // Files from before Arrow 0.15 have only the length.
    const lengthAt = prefix.readInt32LE(0) === CONTINUATION ? 4 : 0;
    const [start, length] = [position + lengthAt + 4, prefix.readUInt32LE(lengthAt)];
    const headers =
      length > 0 ? decodeMessage(await this.bytes(start, length), position) : { bodyLength: 0 };
    const bodyStart = start + length;
    const end = bodyStart + headers.bodyLength;
    this.#requireSize(end);
    return { bodyStart, end, ...headers };
  }

  #requireSize(end: number): void {
    const { size } = this.source;
    if (end > size)
      throw new Fault(`it is cut short or damaged: it has ${size} bytes, and needs ${end}`);
  }
}

function withBody({ batch, bodyStart, bodyLength }: Message): BatchMessage {
  return { batch: batch as BatchHeader, body: { offset: bodyStart, length: bodyLength } };
}

async function readStream(reader: MessageReader, size: number): Promise<Messages> {
  let message = await reader.message(0);
  const { schema } = message;
  if (!schema) throw damaged("it does not start with a schema");
  const batches: BatchMessage[] = [];
  for (;;) {
    // The format allows this, but it is also how a stream looks whose writer died.
    if (message.end === size)
      throw new Fault("it is cut short: the end-of-stream marker is missing");
    message = await reader.message(message.end);
    if (!message.batch) break;
    batches.push(withBody(message));
  }
  if (message.schema) throw damaged("it has a second schema");
  if (message.end < size) throw damaged(`the stream ends at byte ${message.end}, and more follows`);
  return { schema, batches };
}

async function readFile(reader: MessageReader, size: number): Promise<Messages> {
  const tailStart = Math.max(size - TAIL_BYTES, SIGNATURE_BYTES);
  const tail = await reader.bytes(tailStart, TAIL_BYTES);
  if (tail.toString("latin1", 4) !== FILE_MAGIC)
    throw new Fault("it is cut short: its footer is missing");
  const footerStart = tailStart - tail.readUInt32LE(0);
  if (footerStart < SIGNATURE_BYTES) throw damaged("its footer is longer than the file");
  const footer = decodeFooter(await reader.bytes(footerStart, tailStart - footerStart));

  const blocks = [...footer.dictionaries, ...footer.batches];
  const dictionaries = new Set(footer.dictionaries);
  const found = new Map<ByteRange, BatchMessage>();
  let end = SIGNATURE_BYTES;
  for (const block of blocks.toSorted((a, b) => a.offset - b.offset)) {
    await requireNoBatch(reader, end, block.offset);
    const message = await reader.message(block.offset);
    end = block.offset + block.length;
    if (
      !message.batch ||
      !message.batch.dictionary === dictionaries.has(block) ||
      message.end !== end
    ) {
      throw damaged(`its footer disagrees with the message at byte ${block.offset}`);
    }
    found.set(block, withBody(message));
  }
  await requireNoBatch(reader, end, footerStart);
  const firsts = footer.dictionaries
    .map((block) => found.get(block)?.batch.dictionary)
    .filter((entries) => !entries?.isDelta);
  if (new Set(firsts.map((entries) => entries?.id)).size < firsts.length) {
    throw damaged("it replaces a dictionary, which only a stream may do");
  }
  return {
    schema: footer.schema,
    batches: blocks.map((block) => found.get(block) as BatchMessage),
  };
}

/** Between the messages that a footer lists there may be a schema and padding, but no rows. */
async function requireNoBatch(reader: MessageReader, start: number, end: number): Promise<void> {
  if (end < start) throw damaged("its footer lists batches that overlap");
  for (
    let position = start;
    position < Math.min(start + MOST_PADDING, end);
    position += PREFIX_BYTES
  ) {
    if ((await reader.bytes(position, 4)).readInt32LE(0) !== CONTINUATION) continue;
    const message = await reader.message(position);
    const { batch, end: next } =
      message.schema && message.end < end ? await reader.message(message.end) : message;
    if (batch) throw damaged(`its footer leaves out the batch that ends at byte ${next}`);
    return;
  }
}
