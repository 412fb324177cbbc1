import { isSharedArrayBuffer } from "node:util/types";
import { requireKnownOptions, UsageError } from "../base/errors.js";
import type { Backend } from "../device/backend.js";
import { Member } from "../device/members.js";
import {
  type DeviceName,
  parseDeviceName,
  type Selection,
  selectBackend,
} from "../device/select.js";
import { Workers } from "../device/workers.js";
import { Device, type DeviceHandle } from "./device.js";
import { newSharedState, Runtime, type SharedState } from "./runtime.js";
import { checkSettings, type DeviceSettings, threadsFor } from "./settings.js";

export interface AttachOptions {
  /** Hears of an unusable GPU, and of leaks. By default these are process warnings. */
  readonly onWarning?: (message: string) => void;
}

export interface DeviceOptions extends DeviceSettings, AttachOptions {}

type Select = (workersFor: (kind: Backend["kind"]) => Workers) => Promise<Selection>;

/** Opens a device. "auto" takes a GPU if there is one, and else the CPU. */
export async function openDevice(
  name: DeviceName = "auto",
  options: DeviceOptions = {},
): Promise<Device> {
  const parsed = parseDeviceName(name);
  return await openWith((workersFor) => selectBackend(parsed, workersFor), options);
}

export async function openWith(select: Select, options: DeviceOptions): Promise<Device> {
  checkSettings(options, ["onWarning"]);
  const { onWarning, ...settings } = options;
  const device = await join(select, newSharedState(structuredClone(settings)), false, onWarning);
  try {
    device.runtime.pools.reserveInitial();
    return device;
  } catch (error) {
    await device.dispose();
    throw error;
  }
}

/** Uses another thread's device: its pools and limits, and its budget of workers. */
export async function attachDevice(
  handle: DeviceHandle,
  options: AttachOptions = {},
): Promise<Device> {
  if (!isSharedArrayBuffer(handle?.shared?.roster))
    throw new UsageError("attachDevice takes what device.handle() returns");
  requireKnownOptions(options, ["onWarning"]);
  const select: Select = (workersFor) => selectBackend(handle.id, workersFor);
  return await join(select, handle.shared, true, options.onWarning);
}

async function join(
  select: Select,
  shared: SharedState,
  isAttaching: boolean,
  warn: (message: string) => void = emitWarning,
): Promise<Device> {
  if (typeof warn !== "function") throw new UsageError("the onWarning option takes a function");
  const member = new Member(shared.roster, isAttaching);
  let selection: Selection | undefined;
  try {
    selection = await select(
      (kind) => new Workers(threadsFor(kind, shared.settings), member, isAttaching),
    );
    if (selection.warning) warn(selection.warning);
    return new Device(new Runtime(selection.backend, shared, member, warn));
  } catch (error) {
    await selection?.backend.close();
    member.leave();
    throw error;
  }
}

function emitWarning(message: string): void {
  process.emitWarning(message, "ColfeedWarning");
}

let opening: Promise<Device> | undefined;

/** The device of calls that name none. It is opened with "auto", and again if it was disposed of. */
export async function defaultDevice(): Promise<Device> {
  opening ??= openDevice();
  const awaited = opening;
  const device = await awaited;
  if (!device.runtime.calls.isClosed) return device;
  if (opening === awaited) opening = undefined;
  return defaultDevice();
}

export function runtimeOf(device: Device | undefined): Runtime | undefined {
  if (device !== undefined && !(device instanceof Device)) {
    throw new UsageError("the device option takes what openDevice() resolves to");
  }
  return device?.runtime;
}
