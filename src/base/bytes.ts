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

/** Neighbouring items, in groups of at most `limit` bytes. A larger item is alone in its group. */
export function* groupsOf<Item>(
  items: readonly Item[],
  bytesOf: (item: Item) => number,
  limit: number,
): Generator<Item[], void> {
  for (let first = 0, past = 0; first < items.length; first = past) {
    let bytes = bytesOf(items[past++] as Item);
    for (; past < items.length; past++) {
      bytes += bytesOf(items[past] as Item);
      if (bytes > limit) break;
    }
    yield items.slice(first, past);
  }
}

/** Cuts `total` bytes into consecutive ranges of `size`; the last may be shorter. */
export function* rangesOf(total: number, size: number): Generator<ByteRange, void> {
  for (let offset = 0; offset < total; offset += size) {
    yield { offset, length: Math.min(size, total - offset) };
  }
}
