// The package as users get it. These need the npm registry, and install the committed state.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "@uwdata/flechette";
import { expect, test } from "vitest";
import { root, run } from "../support/command.js";
import { scratchFolder } from "../support/files.js";

function succeed(program, args, options) {
  const result = run(program, args, options);
  expect(result, `${program} ${args.join(" ")}`).toMatchObject({ status: 0 });
  return result.stdout;
}

function installAndConvert(source, env) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "package.json"), '{ "private": true, "type": "module" }');
  succeed("npm", ["install", source], { cwd });
  copyFileSync(`${root}examples/trips.csv`, join(cwd, "a.csv"));
  succeed("npx", ["--no", "colfeed", "convert", "a.csv", "a.arrow"], { cwd, env });
  expect(tableFromIPC(readFileSync(join(cwd, "a.arrow"))).numRows).toBe(5);
  return cwd;
}

test("from the tarball, it needs no compiler and has its types", () => {
  const folder = scratchFolder();
  succeed("npm", ["pack", "--pack-destination", folder], { cwd: root });
  const tarball = join(folder, readdirSync(folder)[0]);
  const cache = scratchFolder();
  const env = { CXX: "none", COLFEED_NVRTC: "none", XDG_CACHE_HOME: cache };
  const cwd = installAndConvert(tarball, env);
  expect(readdirSync(cache)).toEqual([]);

  copyFileSync(`${root}test/install/consumer.ts`, join(cwd, "consumer.ts"));
  const flags = "--strict --target esnext --module nodenext --types node --lib esnext,dom";
  succeed(`${root}node_modules/.bin/tsc`, [...flags.split(" "), "consumer.ts"], { cwd });
  const output = succeed(process.execPath, ["consumer.js"], { cwd, env });
  expect(output).toBe("5 float64 12.5\n1.5,1.5 1.5\ntrue buffered\n32 binary float32\n");
});

test("from a git URL", () => {
  installAndConvert(`git+file://${root}`);
});
