// Sets up one read, from a caller's arguments to a reader that knows the columns.
import { Readable } from "node:stream";
import { UsageError } from "../base/errors.js";
import type { Stream } from "../device/stream.js";
import { asStream, type OpenText, TextInput } from "../io/text-input.js";
import type { DeviceBuffer, PinnedBuffer } from "../memory/buffer.js";
import type { Work } from "../memory/calls.js";
import { Handle } from "../memory/handle.js";
import { MirroredArray } from "../memory/mirror.js";
import { defaultDevice, runtimeOf } from "../memory/open.js";
import type { Access } from "../memory/ordering.js";
import type { Runtime } from "../memory/runtime.js";
import type { ReadContext } from "./context.js";
import { atLine } from "./faults.js";
import { CSV_MODULE } from "./kernels.js";
import { type Layout, layOut } from "./layout.js";
import { CSV_OPTIONS, type CsvOptions, checkOptions, type Settings } from "./options.js";
import { Reader } from "./reader.js";
import { encodeSpellings } from "./spellings.js";
import { PlannedRead } from "./split/planned.js";
import type { Section } from "./walk.js";

/** A file's path or URL, its bytes, a buffer that holds them, or a stream of them. */
export type CsvSource =
  | string
  | URL
  | Uint8Array
  | DeviceBuffer
  | PinnedBuffer
  | AsyncIterable<Uint8Array | string>
  | ReadableStream<Uint8Array | string>;

/** Several sources are read as one table. */
export type CsvInput = CsvSource | readonly CsvSource[];

/** Does `work` with a reader, as one call on the device. */
export async function runRead<T>(
  input: CsvInput,
  options: CsvOptions,
  work: (reader: Reader) => Promise<T>,
): Promise<T> {
  // It is closed within the work too, since a device that is closing waits only for that.
  await using call = new ReadCall(input, options);
  const found = call.runtime;
  const runtime = found instanceof Promise ? await found : found;
  const plan = (access: Access): Work<T> => {
    call.plan(runtime, access);
    return async (signal) => {
      await using _closed = call;
      return await work(await call.start(runtime, signal));
    };
  };
  return await runtime.calls.run(options, plan, CSV_OPTIONS);
}

export class ReadCall implements AsyncDisposable {
  readonly #settings: Settings;
  readonly #planned: PlannedRead | undefined;
  readonly #sources: readonly unknown[];
  readonly #held = new DisposableStack();
  #inputs: TextInput[] = [];

  constructor(input: CsvInput, options: CsvOptions) {
    const all: readonly unknown[] = Array.isArray(input) ? input : [input];
    this.#sources = all.map((each) => asStream(each) ?? each);
    try {
      this.#settings = checkOptions(options);
      if (this.#sources.length === 0) throw new UsageError("the list of CSV inputs is empty");
      this.#planned = PlannedRead.of(options, all.length);
      this.#settings = this.#planned?.settings ?? this.#settings;
    } catch (error) {
      this.#closeStreams();
      throw error;
    }
  }

  /** A promise only if the default device is needed, so that a call is ordered at once. */
  get runtime(): Runtime | Promise<Runtime> {
    const buffer = this.#sources.find((source) => source instanceof Handle);
    return (
      runtimeOf(this.#settings.device) ??
      buffer?.runtime ??
      defaultDevice().then(({ runtime }) => runtime)
    );
  }

  /** Checks the inputs, and keeps those that are buffers allocated. */
  plan(runtime: Runtime, access: Access): void {
    const { name, encoding } = this.#settings;
    const sources = this.#planned?.choose(this.#sources) ?? this.#sources;
    const options = { name, encoding, staysOpen: sources.length === 1 };
    this.#inputs = sources.map((source) => new TextInput(runtime, access, source, options));
    for (const source of sources) if (source instanceof Handle) this.#held.use(source.retain());
  }

  async start(runtime: Runtime, signal: AbortSignal): Promise<Reader> {
    const kernels = await runtime.kernels(CSV_MODULE);
    await using stream = runtime.stream();
    let context: ReadContext | undefined;
    const layOutOne = async (open: OpenText, index: number): Promise<Layout> => {
      const spellings = context?.spellings ?? this.#sendSpellings(runtime, stream);
      context ??= { runtime, kernels, settings: this.#settings, spellings, signal };
      return await (this.#planned?.layOut(index, open, signal) ?? layOut(context, open));
    };
    const sections: Section[] = [];
    for (const [index, input] of this.#inputs.entries()) {
      await using open = await input.open(signal);
      sections.push({
        ...(await atLine(open.source.name, 1, layOutOne(open, index))),
        index,
        input,
      });
    }
    await stream.synchronize();
    return new Reader(context as ReadContext, sections, this.#planned);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closeStreams();
    const inputs = this.#inputs.splice(0);
    await Promise.allSettled(inputs.map((input) => input[Symbol.asyncDispose]()));
    this.#held.dispose();
  }

  #sendSpellings(runtime: Runtime, stream: Stream): DeviceBuffer {
    const list = encodeSpellings(this.#settings);
    const spellings = this.#held.use(
      new MirroredArray(runtime.allocateForJobs(list.length), Uint8Array),
    );
    spellings.host.set(list);
    spellings.send(stream);
    // The event is reached while the header is being found.
    stream.record();
    return spellings.onDevice;
  }

  #closeStreams(): void {
    for (const source of this.#sources) if (source instanceof Readable) source.destroy();
  }
}
