import { KiB, MiB } from "#colfeed/base/bytes.js";
import { time } from "#colfeed/base/timing.js";
import type { SystemMemory } from "#colfeed/device/backend.js";
import { type Context, figure, internalsOf, printTable } from "./context.js";

const LIVE_BUFFERS = 1000;

export async function benchPools({ device, runs, scale }: Context): Promise<void> {
  const micros = async (rounds: number, work: (round: number) => void): Promise<string> => {
    const count = Math.ceil(rounds * scale);
    const { medianMs } = await time(runs, () => {
      for (let round = 0; round < count; round++) work(round);
    });
    return figure((1000 * medianMs) / count);
  };
  const unpooled = (system: SystemMemory): Promise<string> =>
    micros(20, () => system.free(system.allocate(MiB) as number, MiB));
  const churn = async (allocate: (byteLength: number) => Disposable): Promise<string> => {
    const size = (round: number): number => (Math.imul(round, 2654435761) >>> 0) % (256 * KiB);
    const live = Array.from({ length: LIVE_BUFFERS }, (_, round) => allocate(size(round)));
    const result = await micros(50_000, (round) => {
      const place = size(round + 7) % LIVE_BUFFERS;
      live[place]?.[Symbol.dispose]();
      live[place] = allocate(size(round));
    });
    for (const buffer of live) buffer[Symbol.dispose]();
    return result;
  };
  const viewed = (): void => {
    using buffer = device.allocatePinned(MiB);
    buffer.bytes[0] = 1;
  };

  const { deviceMemory, pinnedMemory } = internalsOf(device).backend;
  await printTable("Allocate and free, in microseconds", [
    ["", "device", "pinned"],
    ["1 MiB, from the system", await unpooled(deviceMemory), await unpooled(pinnedMemory)],
    [
      "1 MiB",
      await micros(50_000, () => device.allocate(MiB).dispose()),
      await micros(50_000, () => device.allocatePinned(MiB).dispose()),
    ],
    ["1 MiB, with its typed array", "-", await micros(50_000, viewed)],
    [
      `Up to 256 KiB, among ${LIVE_BUFFERS} live`,
      await churn((bytes) => device.allocate(bytes)),
      await churn((bytes) => device.allocatePinned(bytes)),
    ],
  ]);
}
