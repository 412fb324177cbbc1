// The ways in which the same bytes can reach the CSV reader. Each gives the reference's form.
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { batchedOutcomeOf, outcomeOf } from "./tables.js";

const NOISE = Buffer.from('",\n\xff'.repeat(40), "latin1");

function* piecesOf(bytes, sizes) {
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const size = sizes[turn % sizes.length];
    yield bytes.subarray(at, at + size);
    at += size;
  }
}

export const ROUTES = {
  bytes: (bytes, options) => outcomeOf(bytes, options),
  gzip: (bytes, options) => outcomeOf(gzipSync(bytes), options),
  batches: (bytes, options) => batchedOutcomeOf(bytes, options),
  stream: (bytes, options, { pieceSizes }) =>
    outcomeOf(Readable.from(piecesOf(bytes, pieceSizes)), options),
  /** `shift` misaligns the text on the device, which moves every word and tile boundary. */
  async buffer(bytes, options, { shift }) {
    using padded = await options.device.upload(
      Buffer.concat([NOISE.subarray(0, shift), bytes, NOISE]),
    );
    using text = padded.slice(shift, shift + bytes.length);
    return await outcomeOf(text, options);
  },
};
