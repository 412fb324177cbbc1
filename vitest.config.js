import { defineConfig } from "vitest/config";

const chosen = process.env.COLFEED_DEVICE;
/** These run kernels in the test's own process, so they differ at the GPU's width. */
const KERNEL_TESTS = ["test/csv-*.test.ts"];

function suiteOn(device) {
  const include = device === "warps" && !chosen ? KERNEL_TESTS : ["test/*.test.ts"];
  return { extends: true, test: { name: device, include, env: { COLFEED_DEVICE: device } } };
}

const install = { extends: true, test: { name: "install", include: ["test/install/*.test.ts"] } };

export default defineConfig({
  test: {
    projects: [...(chosen ? [chosen] : ["cpu", "warps"]).map(suiteOn), install],
    // Tests run the built package as Node would, since its worker threads load it too.
    server: { deps: { external: [/\/dist\//] } },
    // Generous: a first run compiles kernels, and sanitizers are slow.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
  oxc: { target: "es2022" },
});
