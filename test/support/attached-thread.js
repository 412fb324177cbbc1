// A user's worker thread: it attaches to a device, and runs the functions that a test sends.
import { parentPort, workerData } from "node:worker_threads";
import * as colfeed from "#colfeed/index.js";

const device = await colfeed.attachDevice(workerData);

parentPort.on("message", async ({ source, input }) => {
  try {
    const work = new Function(`return ${source}`)();
    parentPort.postMessage({ result: await work({ device, colfeed, parentPort }, input) });
  } catch ({ name, message }) {
    parentPort.postMessage({ result: { name, message } });
  }
});
