// The bands in which strings are written. They depend on how long the strings are.
import { tileRowsFor } from "./bands.js";
import { BAND, CODEC, TASK_ROWS, TILE_WORDS } from "./contract.js";
import { WIDE_DECIMAL_BYTES } from "./layout.js";
import type { Plan } from "./plan.js";

/** The rest of a tile is for rows that are longer than the mean. */
const FULLNESS = 0.88;
const MOST_BAND_BYTES = (FULLNESS * 8 * TILE_WORDS) / TASK_ROWS;
/** A block takes these one after another, however short they are. */
const MOST_BAND_REFERENCES = 64;
const MEAN_PADDING_BYTES = 4;

/** Adds runs of strings that should fill a tile. `meanBytes` is of one column's strings. */
export function withTextBands(plan: Plan, meanBytes: (column: number) => number): Plan {
  const padding = plan.format === "unsaferow" ? MEAN_PADDING_BYTES : 0;
  // A narrow row's slots share sectors with its strings, so one band has both.
  const sharesBand = plan.bandCount === 1 && plan.fixedBytes <= MOST_BAND_BYTES / 2;
  // A piece is rounded out to words at either end.
  const edgeBytes = 2 * MEAN_PADDING_BYTES;
  let run = {
    firstReference: 0,
    references: 0,
    bytes: edgeBytes + (sharesBand ? plan.fixedBytes : 0),
  };
  const runs = [run];
  plan.references.forEach(({ column, encoding }, index) => {
    const bytes = encoding.codec === CODEC.TEXT ? meanBytes(column) + padding : WIDE_DECIMAL_BYTES;
    const isFull = run.bytes + bytes > MOST_BAND_BYTES || run.references === MOST_BAND_REFERENCES;
    if (isFull && run.references > 0) {
      run = { firstReference: index, references: 0, bytes: edgeBytes };
      runs.push(run);
    }
    run.references++;
    run.bytes += bytes;
  });

  const firstBand = sharesBand ? 0 : plan.bandCount;
  const bandCount = firstBand + runs.length;
  const words = new Uint32Array(plan.bandsAt + bandCount * BAND.words);
  words.set(plan.words);
  runs.forEach(({ firstReference, references }, index) => {
    const at = plan.bandsAt + (firstBand + index) * BAND.words;
    words[at + BAND.at.firstReference] = firstReference;
    words[at + BAND.at.references] = references;
  });
  if (sharesBand) words[plan.bandsAt + BAND.at.stride] = Math.ceil(plan.fixedBytes / 8);
  const widest = runs.reduce((most, { bytes }) => Math.max(most, bytes), 0);
  const tileRows = Math.min(plan.tileRows, tileRowsFor(plan, widest / FULLNESS / 8));
  return { ...plan, words, bandCount, tileRows };
}
