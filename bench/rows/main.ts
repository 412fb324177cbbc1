// Times rows and Arrow input. See docs/performance.md.
import { Command } from "commander";
import { openDevice } from "#colfeed/index.js";
import { chooseParts } from "../parts.js";
import type { Context } from "../runtime/context.js";
import { benchShapes } from "./convert.js";
import { benchInterfaces } from "./interfaces.js";
import { INTERFACE_SHAPES, OTHER_SHAPES, TARGET_SHAPES } from "./shapes.js";

const PARTS: Record<string, (context: Context) => Promise<void>> = {
  targets: (context) => benchShapes(context, TARGET_SHAPES),
  others: (context) => benchShapes(context, OTHER_SHAPES),
  interfaces: (context) => benchInterfaces(context, INTERFACE_SHAPES),
};

const { parts, deviceName, runs, scale } = chooseParts(new Command("npm run bench:rows --"), PARTS);
await using device = await openDevice(deviceName);
console.log(`${device.model}, ${device.threads} threads; medians of ${runs}`);
for (const part of parts) await part({ device, runs, scale });
