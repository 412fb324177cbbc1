// Takes the place of detection and inference when one part of a plan is read.
import { requireInteger, UsageError } from "../../base/errors.js";
import { counted } from "../../base/text.js";
import type { OpenText } from "../../io/text-input.js";
import { CALL_OPTIONS } from "../../memory/calls.js";
import type { Field } from "../../table/types.js";
import type { Layout } from "../layout.js";
import { type CsvOptions, checkOptions, type Settings } from "../options.js";
import { positionFinder, positionsOf } from "../positions.js";
import type { Settled } from "../readings.js";
import { formatOf } from "../scan.js";
import { basesOf, type CsvPlan, checkPlan, type PlanFile, type PlanPart } from "./format.js";
import { requireUnchanged } from "./identity.js";

/** The plan has settled all the others. */
const OPTIONS_WITH_PLAN = [
  ...["plan", "part", "columns", "maxRows"],
  ...["device", "name", "chunkBytes", "onProgress", ...CALL_OPTIONS],
];

/** What a part has of one file. */
interface Piece extends Pick<Layout, "start" | "end"> {
  readonly file: PlanFile;
  readonly input: number;
}

export class PlannedRead {
  readonly settings: Settings;
  readonly numRows: number;
  /** The table's columns by name, in order. */
  readonly verdicts: ReadonlyMap<string, Settled>;
  readonly #plan: CsvPlan;
  readonly #pieces: readonly Piece[];
  readonly #rowBytes: number;

  /** Undefined unless the options name a plan. */
  static of(options: CsvOptions, inputCount: number): PlannedRead | undefined {
    if (options.plan === undefined && options.part === undefined) return undefined;
    if (options.plan === undefined || options.part === undefined) {
      throw new UsageError("the options plan and part go together");
    }
    const [settled] = Object.entries(options).filter(
      ([name, value]) => value !== undefined && !OPTIONS_WITH_PLAN.includes(name),
    );
    if (settled) throw new UsageError(`give the option ${settled[0]} when the plan is made`);
    return new PlannedRead(checkPlan(options.plan), options, inputCount);
  }

  private constructor(plan: CsvPlan, options: CsvOptions, inputCount: number) {
    const { parts, files } = plan;
    if (inputCount !== files.length) {
      throw new UsageError(`the plan is for ${counted(files.length, "file")}, not ${inputCount}`);
    }
    const index = requireInteger("part", options.part as number, 0, parts.length - 1);
    const part = parts[index] as PlanPart;
    const { columns, ...settings } = checkOptions({ ...options, ...plan.options });
    this.settings = settings;
    this.numRows = part.numRows;
    this.verdicts = verdictsOf(plan, columns);
    this.#plan = plan;
    this.#pieces = piecesOf(files, part);
    this.#rowBytes = (part.end - part.start) / Math.max(part.numRows, 1);
  }

  /** Those of all the plan's inputs that the part needs. */
  choose<Input>(inputs: readonly Input[]): Input[] {
    return this.#pieces.map(({ input }) => inputs[input] as Input);
  }

  /** `index` is among the chosen inputs. */
  async layOut(index: number, open: OpenText, signal: AbortSignal): Promise<Layout> {
    const { file, start, end } = this.#pieces[index] as Piece;
    await requireUnchanged(open.stored, file, signal);
    const { dialect = this.#plan.dialect, names = this.#plan.schema.map(({ name }) => name) } =
      file;
    // A column that is not read may have been binary.
    const binary = names.filter((name) => (this.verdicts.get(name)?.type ?? "binary") === "binary");
    const typesByName = new Map(binary.map((name) => [name, "binary" as const]));
    return {
      file: open.source.name,
      dialect,
      format: formatOf(dialect, names, names.length, { ...this.settings, typesByName }),
      start,
      end,
      firstUnnamed: names.length,
      notes: [],
      rowBytes: this.#rowBytes,
      valueAt: () => undefined,
    };
  }
}

function verdictsOf(plan: CsvPlan, columns: Settings["columns"]): Map<string, Settled> {
  const names = plan.schema.map(({ name }) => name);
  const kept = columns ? positionsOf(columns, positionFinder(names)) : [...names.keys()];
  return new Map(
    kept.map((at) => {
      const { name, type } = plan.schema[at] as Field;
      const { reason = "", isGiven, hasDecimalComma, isMonthFirst } = plan.readings[at] ?? {};
      return [name, { type, reason, isGiven, hasDecimalComma, isMonthFirst }];
    }),
  );
}

/** An empty part gets an empty piece, so that it too refuses a file that has changed. */
function piecesOf(files: readonly PlanFile[], part: PlanPart): Piece[] {
  const bases = basesOf(files);
  const pieces = files.flatMap((file, input): Piece[] => {
    const [from, to] = [part.start, part.end].map((at) => at - (bases[input] as number)) as [
      number,
      number,
    ];
    const first = { position: file.start, line: file.firstLine };
    if (!file.isSplittable) return from <= 0 && to > 0 ? [{ file, input, start: first }] : [];
    const start = from > file.start ? { position: from, line: part.firstLine } : first;
    const end = Math.min(to, file.size);
    return from < file.size && to > 0 && from < to
      ? [{ file, input, start, end: Math.max(end, start.position) }]
      : [];
  });
  if (pieces.length > 0) return pieces;
  const input = files.findLastIndex((_, at) => (bases[at] as number) <= part.start);
  return [{ file: files[input] as PlanFile, input, start: { position: 0, line: 1 }, end: 0 }];
}
