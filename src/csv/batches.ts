// Reads CSV a record batch at a time, with one schema for all.
import { addAbortListener, setMaxListeners } from "node:events";
import pLimit from "p-limit";
import { oneAhead } from "../base/lifetime.js";
import type { Stream } from "../device/stream.js";
import type { CallOptions, Work } from "../memory/calls.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import { type CsvInput, ReadCall } from "./call.js";
import { ConvertedRows } from "./converted.js";
import type { CsvOptions } from "./options.js";
import type { Pass, Reader } from "./reader.js";
import { survey } from "./survey.js";
import { type CsvTable, tableOf } from "./table.js";
import type { Step } from "./walk.js";

/** How many rows of a stream decide its types. */
const STREAM_ROWS = 10_000;

/** Reads CSV of any size in bounded memory. Each batch is a table for the caller to dispose of. */
export function readCsvBatches(input: CsvInput, options: CsvOptions = {}): CsvBatches {
  return new CsvBatches(input, options, false);
}

export class CsvBatches implements AsyncIterableIterator<CsvTable>, AsyncDisposable {
  readonly #call: ReadCall;
  readonly #callOptions: CallOptions;
  readonly #turns = pLimit(1);
  readonly #stop = new AbortController();
  #runtime: Runtime | undefined;
  #reader: Reader | undefined;
  #tables: AsyncGenerator<CsvTable, void> | undefined;
  #listening: Disposable | undefined;
  #closing: Promise<void> | undefined;

  /** @internal If `keepsStreams` is set, a stream is typed over all its rows, as a file is. */
  constructor(
    input: CsvInput,
    options: CsvOptions,
    private readonly keepsStreams: boolean,
  ) {
    this.#call = new ReadCall(input, options);
    this.#callOptions = { signal: options.signal, stream: options.stream };
    setMaxListeners(0, this.#stop.signal);
  }

  /** They are complete once the last batch has been read. */
  get notes(): readonly string[] {
    return this.#reader?.notes.list() ?? [];
  }

  get skippedRows(): number {
    return this.#reader?.notes.skippedRows ?? 0;
  }

  next(): Promise<IteratorResult<CsvTable, undefined>> {
    return this.#turns(async () => {
      try {
        const value = this.#closing ? undefined : await this.#nextTable();
        return value ? { done: false, value } : await this.return();
      } catch (error) {
        const wasLeft = this.#closing !== undefined;
        const ended = await this.return();
        if (wasLeft && !this.#runtime?.calls.isClosed) return ended;
        throw error;
      }
    });
  }

  async return(): Promise<IteratorReturnResult<undefined>> {
    this.#closing ??= this.#close();
    await this.#closing;
    return { done: true, value: undefined };
  }

  /** @internal Reads the next batch while the caller has one, and then disposes of that. */
  async *inTurn(): AsyncGenerator<CsvTable, void> {
    for await (using batch of oneAhead(this, (unused) => unused)) yield batch;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return();
  }

  /** Each batch is a call of its own, so that none is in progress while the caller works. */
  async #nextTable(): Promise<CsvTable | undefined> {
    const found = this.#runtime ?? this.#call.runtime;
    const runtime = found instanceof Promise ? await found : found;
    this.#runtime = runtime;
    const plan = (access: Access): Work<CsvTable | undefined> => {
      this.#stop.signal.throwIfAborted();
      if (!this.#tables) {
        this.#call.plan(runtime, access);
        runtime.dependents.add(this.#closer);
        const { signal } = this.#callOptions;
        this.#listening = signal && addAbortListener(signal, () => void this.#close(signal.reason));
        this.#tables = this.#read(runtime);
      }
      const tables = this.#tables;
      return async (signal) => {
        using _linked = addAbortListener(signal, () => this.#stop.abort(signal.reason));
        return (await tables.next()).value ?? undefined;
      };
    };
    return await runtime.calls.run(this.#callOptions, plan);
  }

  /** Like an abort, a device that closes frees the read, and the next batch is then an error and not the end. */
  readonly #closer: AsyncDisposable = { [Symbol.asyncDispose]: () => this.#close() };

  async #close(reason?: unknown): Promise<void> {
    this.#listening?.[Symbol.dispose]();
    this.#stop.abort(reason);
    await Promise.allSettled([this.#tables?.return()]);
    await this.#call[Symbol.asyncDispose]();
    this.#runtime?.dependents.delete(this.#closer);
  }

  async *#read(runtime: Runtime): AsyncGenerator<CsvTable, void> {
    const reader = await this.#call.start(runtime, this.#stop.signal);
    this.#reader = reader;
    await survey(reader);
    const pass = await fixTypes(reader, this.keepsStreams);
    let isEmpty = true;
    for await (const step of reader.steps(pass)) {
      isEmpty = false;
      yield await reader.workOn(step, (_, stream) => convertBatch(reader, step, stream));
    }
    if (isEmpty) yield tableOf(reader, []);
  }
}

/** Returns the pass that is left. */
async function fixTypes(reader: Reader, keepsStreams: boolean): Promise<Pass> {
  const { columns, sections } = reader;
  const spools = sections.flatMap(({ input }) => input.spool ?? []);
  const readsAll = columns.isOpen && (keepsStreams || spools.length === 0);
  if (columns.isOpen) {
    const steps = readsAll
      ? reader.steps({ index: 0, count: 2 })
      : reader.steps(undefined, { mostRows: STREAM_ROWS });
    await reader.forEach(steps, (step, stream) => reader.examine(step, stream, false));
  }
  columns.fix();
  for (const spool of spools) spool.isLastReading = true;
  return readsAll ? { index: 1, count: 2 } : { index: 0, count: 1 };
}

async function convertBatch(reader: Reader, step: Step, stream: Stream): Promise<CsvTable> {
  const { columns } = reader;
  using scope = new DisposableStack();
  const converted = scope.use(new ConvertedRows(step.origin.numRows));
  await reader.convert(step, stream, columns.kept, converted);
  await reader.watch(step, stream, columns.watched, true);
  scope.move();
  return tableOf(reader, [converted], [step.origin.section]);
}
