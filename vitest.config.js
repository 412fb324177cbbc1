import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/*.test.ts"],
    // Tests run the built package as Node would, since its worker threads load it too.
    server: { deps: { external: [/\/dist\//, /\/build\//] } },
    // Generous: a first run compiles kernels, and sanitizers are slow.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
  oxc: { target: "es2022" },
});
