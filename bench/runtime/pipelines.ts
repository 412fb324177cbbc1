// Eight pipelines, each of which uploads an item, runs a kernel on it and downloads it, many times.
import { deepStrictEqual } from "node:assert";
import { randomFillSync } from "node:crypto";
import { MiB } from "#colfeed/base/bytes.js";
import { time } from "#colfeed/base/timing.js";
import { addressOf } from "#colfeed/device/host-memory.js";
import { ArgumentSlots } from "#colfeed/device/kernels/slots.js";
import { compileKernels, type DeviceStream } from "#colfeed/index.js";
import { userModule } from "#colfeed/kernel/source.js";
import { type Context, figure, internalsOf, printTable } from "./context.js";

const PIPELINES = 8;
const ITEMS = 16;
/** This makes the kernel take about as long as a copy. */
const ROUNDS = 500;
const SOURCE = `
KERNEL(4) stir(u32* words, u32 count) {
  forEachByLane(count, [&](u32 index) {
    u32 word = words[index];
    for (u32 round = 0; round < ${ROUNDS}; round++) word = (word ^ word >> 15) * 2654435761u;
    words[index] = word;
  });
}`;

function stirred(start: number): number {
  let word = start;
  for (let round = 0; round < ROUNDS; round++) word = Math.imul(word ^ (word >>> 15), 2654435761);
  return word >>> 0;
}

interface Item {
  readonly input: Uint32Array;
  readonly output: Uint32Array;
}

export async function benchPipelines({ device, driver, runs, scale }: Context): Promise<void> {
  const words = Math.ceil(2 * MiB * scale);
  const bytes = 4 * words;
  const { stir } = await compileKernels(SOURCE, ["stir"], { device });
  using scope = new DisposableStack();
  const makeItems = (array: () => Uint32Array): Item[] =>
    Array.from({ length: PIPELINES }, () => ({ input: randomFillSync(array()), output: array() }));
  const pinned = makeItems(() => scope.use(device.allocatePinned(bytes)).as(Uint32Array));
  const ordinary = makeItems(() => new Uint32Array(words));

  const pipeline = async ({ input, output }: Item, stream?: DeviceStream): Promise<void> => {
    for (let item = 0; item < ITEMS; item++) {
      using buffer = device.allocate(bytes);
      await Promise.all([
        device.copy(buffer, input, { stream }),
        stir.launch([buffer, words], { blocks: "auto", stream }),
        buffer.download({ into: output, stream }),
      ]);
    }
  };
  const together = (items: Item[], stream?: DeviceStream): Promise<unknown> =>
    Promise.all(items.map((item) => pipeline(item, stream)));

  const runtime = internalsOf(device);
  const kernel = (await runtime.kernels(userModule(SOURCE, ["stir"], "kernel.cu"))).stir as number;
  const slots = new ArgumentSlots();
  const plainly = (items: Item[]): void => {
    for (let item = 0; driver && item < ITEMS * PIPELINES; item++) {
      const { input, output } = items[item % PIPELINES] as Item;
      const address = runtime.backend.deviceMemory.allocate(bytes) as number;
      driver.copy(address, addressOf(input), bytes);
      slots.set([address, words]);
      driver.launch(kernel, device.geometry.parallelBlocks, slots.pointers);
      driver.copy(addressOf(output), address, bytes);
      driver.synchronize();
      runtime.backend.deviceMemory.free(address, bytes);
    }
  };

  const rows = [["", "ms"]];
  const measure = async (name: string, items: Item[], work: (items: Item[]) => unknown) => {
    for (const { output } of items) output.fill(0);
    rows.push([name, figure((await time(runs, () => work(items))).medianMs)]);
    for (const { input, output } of items) {
      for (const at of [0, words >> 1, words - 1]) {
        deepStrictEqual(output[at], stirred(input[at] as number), `${name}: a wrong result`);
      }
    }
  };
  await using stream = device.stream();
  if (driver) await measure("The driver: unpooled, pageable, one stream", ordinary, plainly);
  await measure("Ordinary arrays", ordinary, together);
  await measure("Pinned arrays, one stream", pinned, (items) => together(items, stream));
  await measure("Pinned arrays", pinned, together);
  await printTable(`${PIPELINES} pipelines of ${ITEMS} items of ${bytes} bytes`, rows);
}
