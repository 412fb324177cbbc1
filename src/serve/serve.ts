// Answers another process's requests, a line of JSON each, and holds their results for it.
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { DeviceLostError, messageOf } from "../base/errors.js";
import type { Device } from "../memory/device.js";
import { type Call, perform } from "./calls.js";

/** A release frees the result of the call with its id, or stops that call. Only calls get a reply. */
type Request = { readonly id: number } & (Call | { readonly call: "release" });

/** After this long without a call, the pools' memory is left to the other process. */
const IDLE_MS = 1000;

/** Ends with the input. The caller then disposes of the device, which frees all that is left. */
export async function serve(device: Device, input: Readable, output: Writable): Promise<void> {
  const lines = createInterface({ input });
  const releases = new Map<number, AbortController>();
  const idle = setTimeout(() => running === 0 && device.trim(), IDLE_MS);
  let running = 0;
  let loss: DeviceLostError | undefined;

  const answer = async (id: number, call: Call, signal: AbortSignal): Promise<void> => {
    running++;
    try {
      const { share, ...more } = await perform(device, call, signal);
      if (signal.aborted) share?.dispose();
      signal.throwIfAborted();
      signal.addEventListener("abort", () => share?.dispose());
      output.write(`${JSON.stringify({ id, share, ...more })}\n`);
    } catch (error) {
      releases.delete(id);
      const failure = { id, error: (error as Error).name, message: messageOf(error) };
      output.write(`${JSON.stringify(failure)}\n`);
      if (!(error instanceof DeviceLostError)) return;
      // Only a new process can use the GPU again.
      loss = error;
      lines.close();
    } finally {
      running--;
      idle.refresh();
    }
  };

  idle.unref();
  for await (const line of lines) {
    const request: Request = JSON.parse(line);
    if (request.call === "release") {
      releases.get(request.id)?.abort();
      releases.delete(request.id);
    } else {
      const release = new AbortController();
      releases.set(request.id, release);
      void answer(request.id, request, release.signal);
    }
  }
  if (loss) throw loss;
}
