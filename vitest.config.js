import { defineConfig } from "vitest/config";

const chosen = process.env.COLFEED_DEVICE;
/** The tests that differ on the test-only devices, since they run work in their own process. */
const IN_PROCESS = {
  warps: [
    "test/{csv-*,copies,file-properties,share,tables,user-kernels}.test.ts",
    "test/arrow-{read,damage,types}.test.ts",
    "test/rows-{golden,properties,errors,stream,mutations}.test.ts",
  ],
  late: [
    "test/{csv-files,csv-plan,csv-sources,copies,files,file-order,file-properties,memory-model,share,streams,tables,user-kernels}.test.ts",
    "test/arrow-{read,types}.test.ts",
    "test/rows-{golden,errors,stream,mutations,inputs}.test.ts",
  ],
};

/** libcufile 1.15 makes a failing driver call as it opens, which a sanitizer counts as an error. */
const hidden = process.env.COLFEED_SANITIZE === "1" ? { COLFEED_CUFILE: "/none" } : {};

function suiteOn(device) {
  const include = (!chosen && IN_PROCESS[device]) || ["test/*.test.ts"];
  return {
    extends: true,
    test: { name: device, include, env: { COLFEED_DEVICE: device, ...hidden } },
  };
}

const install = { extends: true, test: { name: "install", include: ["test/install/*.test.ts"] } };

export default defineConfig({
  test: {
    projects: [...(chosen ? [chosen] : ["cpu", "warps", "late"]).map(suiteOn), install],
    // Tests run the built package as Node would, since its worker threads load it too.
    server: { deps: { external: [/\/dist\//] } },
    // Generous: a first run compiles kernels, and sanitizers are slow.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
  oxc: { target: "esnext" },
});
