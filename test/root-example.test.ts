import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { root, run } from "./support/command.js";
import { commandDevice, isSanitized } from "./support/device.js";
import { publicData } from "./support/files.js";

const cwd = `${root}examples`;
const canRun = publicData && existsSync(`${cwd}/node_modules/jsroot`) && !isSanitized;

describe.skipIf(!canRun)("the ROOT example", () => {
  const pathOf = (kind) => `${publicData}/root/uproot-HZZ-${kind}.root`;
  const example = (...args) =>
    run(process.execPath, ["root-branch.js", ...args], {
      cwd,
      env: { COLFEED_DEVICE: commandDevice },
    });

  function valuesByJsroot(branch) {
    const script = `import { openFile } from "jsroot/io";
      import { TSelector, treeProcess } from "jsroot/tree";
      const [path, branch] = process.argv.slice(1);
      const [selector, values] = [new TSelector(), []];
      selector.addBranch(branch, "value");
      selector.Process = () => {
        const { value } = selector.tgtobj;
        values.push(...(typeof value === "object" ? value : [value]));
      };
      await treeProcess(await (await openFile(path)).readObject("events"), selector);
      console.log(JSON.stringify(values.map(Number)));`;
    const args = ["--input-type=module", "-e", script, pathOf("uncompressed"), branch];
    return JSON.parse(run(process.execPath, args, { cwd }).stdout);
  }

  test.each(["NJet", "MET_px", "Muon_Px", "Muon_Charge", "Jet_ID"])(
    "reads %s as jsroot does",
    (branch) => {
      const values = JSON.parse(example(pathOf("uncompressed"), "events", branch, "--json").stdout);
      expect(values.length).toBeGreaterThanOrEqual(2421);
      expect(values).toEqual(valuesByJsroot(branch));
    },
  );

  test("says that it does not decode compressed baskets", () => {
    expect(example(pathOf("zlib"), "events", "Muon_Px")).toMatchObject({
      status: 1,
      stderr: "basket 0 is compressed, and this example does not decode those\n",
    });
  });
});
