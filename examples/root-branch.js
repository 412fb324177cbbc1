// Reads one branch of a ROOT tree into a column on the device, with one readRanges call.
//
//   npm install --no-save --ignore-scripts --prefix examples jsroot
//   node examples/root-branch.js FILE TREE BRANCH [--json]
//
// jsroot only lists where the branch's baskets are. Compressed baskets are not decoded. The branch must
// have one leaf of numbers or bools; if it has several values an event, they follow one another.
import { resolve } from "node:path";
import { compileKernels, openDevice, openFile, tableFromBuffers } from "colfeed";

/** By a leaf's class: its type if signed, and if unsigned. */
const TYPES = {
  TLeafO: ["uint8", "uint8"],
  TLeafB: ["int8", "uint8"],
  TLeafS: ["int16", "uint16"],
  TLeafI: ["int32", "uint32"],
  TLeafL: ["int64", "uint64"],
  TLeafF: ["float32", "float32"],
  TLeafD: ["float64", "float64"],
};
const LEAST_BASKET_BYTES = 16;

const SOURCE = `
INLINE u32 bigEndian(const u8* at, u32 width) {
  u32 value = 0;
  for (u32 i = 0; i < width; i++) value = value << 8 | at[i];
  return value;
}

// A basket is a key, the values, and then perhaps each event's offset. Near the key's end stands
// where the values end.
KERNEL(4) readKeys(const u8* baskets, const double* starts, u32 count, u32* keys) {
  forEachByLane(count, [&](u32 index) {
    const u8* basket = baskets + (u64)starts[index];
    u32 keyBytes = bigEndian(basket + 14, 2);
    bool fits = keyBytes >= ${LEAST_BASKET_BYTES} && keyBytes <= starts[index + 1] - starts[index];
    keys[3 * index] = keyBytes;
    keys[3 * index + 1] = bigEndian(basket + 6, 4); // What follows the key, uncompressed.
    keys[3 * index + 2] = fits ? bigEndian(basket + keyBytes - 5, 4) : 0;
  });
}

// Each job is where a basket's values are, where they go, and their bytes.
KERNEL(4) swapBytes(const u8* baskets, const double* jobs, u32 count, u32 width, u8* values) {
  forEachByWarp(count, [&](u32 index) {
    const u8* from = baskets + (u64)jobs[3 * index];
    u8* to = values + (u64)jobs[3 * index + 1];
    for (u32 at = laneIndex(); at < jobs[3 * index + 2]; at += WARP_SIZE)
      to[at] = from[at ^ (width - 1)];
  });
}
`;

async function findBranch(path, treeName, branchName) {
  const jsroot = await import("jsroot/io").catch(() => {
    throw new Error("this example needs jsroot; the top of its source says how to install it");
  });
  const tree = await (await jsroot.openFile(resolve(path))).readObject(treeName);
  const branches = tree.fBranches?.arr ?? [];
  const branch = branches.find(({ fName }) => fName === branchName);
  if (!branch) throw new Error(`${treeName} has only ${branches.map((b) => b.fName).join(", ")}`);

  const [leaf, ...others] = branch.fLeaves.arr;
  const type = others.length === 0 && TYPES[leaf?._typename]?.[Number(leaf.fIsUnsigned)];
  if (!type) throw new Error(`${branchName} is not one leaf of numbers or bools`);
  const count = branch.fWriteBasket;
  if (branch.fBasketEntry[count] !== branch.fEntries) {
    throw new Error(`some of ${branchName} is stored in the tree itself, which is not decoded`);
  }
  const ranges = Array.from({ length: count }, (_, index) => ({
    offset: branch.fBasketSeek[index],
    length: branch.fBasketBytes[index],
  }));
  if (ranges.some(({ length }) => length < LEAST_BASKET_BYTES))
    throw new Error("a basket is damaged");
  return { type, width: leaf.fLenType, ranges };
}

function planJobs(keys, starts, width) {
  const jobs = new Float64Array(keys.length);
  let byteLength = 0;
  for (let index = 0; 3 * index < keys.length; index++) {
    const [keyBytes, objectBytes, valuesEnd] = keys.subarray(3 * index);
    const basketBytes = starts[index + 1] - starts[index];
    const valueBytes = valuesEnd - keyBytes;
    if (valueBytes >= 0 && keyBytes + objectBytes > basketBytes) {
      throw new Error(`basket ${index} is compressed, and this example does not decode those`);
    }
    if (valueBytes < 0 || valuesEnd > basketBytes || valueBytes % width !== 0) {
      throw new Error(`basket ${index} is damaged`);
    }
    jobs.set([starts[index] + keyBytes, byteLength, valueBytes], 3 * index);
    byteLength += valueBytes;
  }
  return { jobs, byteLength };
}

// Disposing of the device frees the buffers and closes the file.
async function readBranch(device, path, name, { type, width, ranges }) {
  const file = await openFile(path, { device });
  const { buffer: baskets, offsets } = await file.readRanges(ranges);

  const { readKeys, swapBytes } = await compileKernels(SOURCE, ["readKeys", "swapBytes"], {
    device,
  });
  const [count, grid] = [ranges.length, { blocks: "auto" }];
  const starts = Float64Array.from([...offsets, baskets.byteLength]);
  const keys = device.mirror(Uint32Array, 3 * count);
  await readKeys.launch([baskets, await device.upload(starts), count, keys], grid);
  const { jobs, byteLength } = planJobs(await keys.download(), starts, width);
  const values = device.allocate(byteLength);
  await swapBytes.launch([baskets, await device.upload(jobs), count, width, values], grid);
  return await tableFromBuffers([{ name, type, values }]);
}

const [path, treeName, name, flag] = process.argv.slice(2);
if (name === undefined) {
  console.error("usage: node root-branch.js FILE TREE BRANCH [--json]");
  process.exit(2);
}

await using device = await openDevice(process.env.COLFEED_DEVICE);
try {
  const branch = await findBranch(path, treeName, name);
  const table = await readBranch(device, path, name, branch);
  if (flag === "--json") {
    const values = (await table.toArrow()).getChildAt(0).toArray();
    console.log(`[${Array.from(values, (v) => (typeof v === "bigint" ? v : JSON.stringify(v)))}]`);
  } else {
    const [{ min, max, mean }] = await table.stats();
    console.log(`${table.numRows} ${branch.type} values from ${branch.ranges.length} baskets`);
    console.log(`min ${min}, max ${max}, mean ${mean}`);
  }
} catch (error) {
  console.error(error.message ?? error);
  process.exitCode = 1;
}
