export const KiB = 2 ** 10;
export const MiB = 2 ** 20;
export const GiB = 2 ** 30;

export function roundUp(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

export function formatBytes(bytes: number): string {
  const [size, unit] = bytes >= GiB ? [GiB, "GiB"] : bytes >= MiB ? [MiB, "MiB"] : [KiB, "KiB"];
  return `${Number((bytes / size).toFixed(2))} ${unit}`;
}

export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

/** Cuts `total` bytes into consecutive ranges of `size`; the last may be shorter. */
export function* rangesOf(total: number, size: number): Generator<ByteRange, void> {
  for (let offset = 0; offset < total; offset += size) {
    yield { offset, length: Math.min(size, total - offset) };
  }
}
