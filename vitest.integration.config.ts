import { defineConfig } from "vitest/config";
import base from "./vitest.config.ts";

export default defineConfig({
  test: {
    env: base.test?.env,
    globalSetup: base.test?.globalSetup,
    include: ["test/integration/**/*.test.ts"],
    // Most files start servers of their own.
    maxWorkers: 2,
    testTimeout: 180_000,
    // The first run installs them.
    hookTimeout: 600_000,
  },
});
