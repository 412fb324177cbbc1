// What Arrow's types become.
import { excerpt } from "../base/text.js";
import { type DataType, TIME_UNITS, typeInfo } from "../table/data-type.js";
import type { Field } from "../table/types.js";
import { Fault } from "./faults.js";

/** A type as apache-arrow and flechette describe it. They differ only in the name of the sign. */
export interface ArrowType {
  readonly typeId: number;
  readonly bitWidth?: number;
  readonly isSigned?: boolean;
  readonly signed?: boolean;
  readonly precision?: number;
  readonly scale?: number;
  readonly unit?: number;
  readonly timezone?: string | null;
  readonly dictionary?: ArrowType;
  readonly indices?: ArrowType;
}

/** How values are stored: as a table does, with 64-bit offsets, as views, or not at all. */
export type Layout = "plain" | "large" | "view" | "null";

export interface ArrowField extends Field {
  /** With a dictionary, of its entries. */
  readonly layout: Layout;
  readonly indexType?: DataType;
}

/** By their number in the format, and named as pyarrow does. */
const TYPE_NAMES =
  `unknown null int float binary utf8 bool decimal date time timestamp interval list
  struct union fixed_size_binary fixed_size_list map duration large_binary large_utf8 large_list
  run_end_encoded binary_view utf8_view list_view large_list_view`.split(/\s+/);

const TEXTS: Record<string, [DataType, Layout]> = {
  null: ["utf8", "null"],
  large_utf8: ["utf8", "large"],
  large_binary: ["binary", "large"],
  utf8_view: ["utf8", "view"],
  binary_view: ["binary", "view"],
};

function nameOf(type: ArrowType, hasZone = true): string {
  const { typeId, bitWidth, precision = 0, scale, unit = 0, timezone } = type;
  const name = TYPE_NAMES[typeId] ?? "unknown";
  switch (name) {
    case "int":
      return `${(type.isSigned ?? type.signed) ? "" : "u"}int${bitWidth}`;
    case "float":
      return `float${16 * 2 ** precision}`;
    case "date":
      return `date${32 * 2 ** unit}`;
    case "decimal":
      return `decimal${bitWidth ?? 128}(${precision},${scale})`;
    case "timestamp":
    case "duration":
      return `${name}[${TIME_UNITS[unit]}${hasZone && timezone ? `,${timezone}` : ""}]`;
    default:
      return name;
  }
}

/** A zone is left out, since it does not change what a value means. */
function storedNameOf(type: ArrowType): string {
  const { dictionary = type, indices } = type;
  const name = nameOf(dictionary, false);
  return indices ? `dictionary(${nameOf(indices)},${name})` : name;
}

function requireType(column: string, name: string): DataType {
  try {
    typeInfo(name as DataType);
    return name as DataType;
  } catch {
    throw new Fault(
      `colfeed does not read the type ${excerpt(name)}: cast or drop the column`,
      column,
    );
  }
}

/** apache-arrow keeps a table's schema when a column is replaced by one of another type. */
export function requireSameType(column: string, declared: ArrowType, actual: ArrowType): void {
  if (actual === declared) return;
  const [expected, found] = [storedNameOf(declared), storedNameOf(actual)];
  if (found === expected) return;
  throw new Fault(
    `its data is ${excerpt(found)}, and the schema says ${excerpt(expected)}`,
    column,
  );
}

export function fieldsOf(described: readonly { name: string; type: ArrowType }[]): ArrowField[] {
  if (described.length === 0) throw new Fault("it has no columns");
  const seen = new Set<string>();
  return described.map(({ name, type: arrowType }) => {
    if (seen.has(name)) throw new Fault("two columns have this name", name);
    seen.add(name);
    if (!arrowType) throw new Fault("it has no type", name);
    const { dictionary = arrowType, indices } = arrowType;
    const typeName = nameOf(dictionary);
    const [type, layout] = TEXTS[typeName] ?? [requireType(name, typeName), "plain"];
    return { name, type, layout, indexType: indices && requireType(name, nameOf(indices)) };
  });
}
