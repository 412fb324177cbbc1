import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const cli = `${root}dist/cli/main.js`;

export function run(program, args, { env, ...options } = {}) {
  const settings = { encoding: "utf8", maxBuffer: 2 ** 28, env: { ...process.env, ...env } };
  const { status, stdout, stderr } = spawnSync(program, args, { ...settings, ...options });
  return { status, stdout, stderr };
}

export function colfeed(args, options) {
  return run(process.execPath, [cli, ...args], options);
}
