// Measures the link and a file, in GB/s.
import { randomFillSync } from "node:crypto";
import { open, rm, stat } from "node:fs/promises";
import { GiB, MiB } from "../base/bytes.js";
import { gigabytesPerSecond, time } from "../base/timing.js";
import type { Device } from "../memory/device.js";
import { pathOfDescriptor } from "./descriptor.js";
import { openFile } from "./file/open.js";
import type { Transport } from "./file/opened.js";
import { fileError, onFile } from "./file-errors.js";
import { temporaryIn } from "./output.js";

export interface LinkRates {
  readonly upload: number;
  readonly download: number;
}

export interface FileRates {
  readonly path: string;
  readonly bytes: number;
  readonly transport: Transport;
  /** After a first read, and so from the page cache unless cuFile passes it by. */
  readonly read: number;
  readonly directRead: number | null;
  /** Null for a user's file, which is only read. */
  readonly write: number | null;
}

export interface Rates {
  readonly link: LinkRates;
  readonly file: FileRates;
}

const SAMPLE_BYTES = 256 * MiB;
const MOST_FILE_BYTES = GiB;
const RUNS = 5;
const ONCE = { warmUpRuns: 0 };

/** `path` is a file to read, or a folder in which to write one and read it. */
export async function measureRates(device: Device, path: string): Promise<Rates> {
  const isFolder = (await onFile(path, "measure", stat(path))).isDirectory();
  const file = isFolder ? await measureNewFile(device, path) : await measureReads(device, path);
  return { link: await measureLink(device, SAMPLE_BYTES, RUNS), file };
}

export async function measureLink(device: Device, bytes: number, runs: number): Promise<LinkRates> {
  using pinned = device.allocatePinned(bytes);
  using onDevice = device.allocate(bytes);
  pinned.bytes.fill(1);
  return {
    upload: gigabytesPerSecond(bytes, await time(runs, () => device.copy(onDevice, pinned))),
    download: gigabytesPerSecond(bytes, await time(runs, () => device.copy(pinned, onDevice))),
  };
}

async function measureNewFile(device: Device, folder: string): Promise<FileRates> {
  const temporary = temporaryIn(folder);
  await using handle = await onFile(folder, "write", open(temporary, "wx"));
  await rm(temporary); // Without a name, it goes however the process ends.
  const path = pathOfDescriptor(handle.fd);
  // Random, since some file systems compress.
  using source = await device.upload(Buffer.alloc(SAMPLE_BYTES, randomFillSync(Buffer.alloc(MiB))));
  await using file = await openFile(path, { device, mode: "w" });
  const write = gigabytesPerSecond(SAMPLE_BYTES, await time(1, () => file.write(source), ONCE));
  await file.sync();
  return { ...(await measureReads(device, path)), path: folder, write };
}

async function measureReads(device: Device, path: string): Promise<FileRates> {
  await using usual = await openFile(path, { device });
  await using direct = await openFile(path, { device, direct: true, cuFile: "off" });
  const bytes = Math.min(usual.size, MOST_FILE_BYTES);
  if (bytes === 0) throw fileError(path, "cannot measure: it is empty");
  using into = device.allocate(bytes);
  const read = await time(RUNS, async () => void (await usual.read({ into })));
  const directRead =
    direct.transport.name === "direct"
      ? gigabytesPerSecond(
          bytes,
          await time(1, async () => void (await direct.read({ into })), ONCE),
        )
      : null;
  const { transport } = usual;
  return { path, bytes, transport, read: gigabytesPerSecond(bytes, read), directRead, write: null };
}
