import { defineConfig } from "vitest/config";

/** A module can be mocked only if Vitest loads its importers, afresh. */
const MOCKING = "test/docs/docs.test.ts";
/** Every source but the tests and their support. */
const PRODUCT = /^(?!.*\.test\.ts$|.*\/test\/(?!soak\/)).*\.ts$/;
/** A simulation makes much short-lived garbage. */
const YOUNG_HEAP = "--max-semi-space-size=64";

const shared = {
  env: {
    AWS_EC2_METADATA_DISABLED: "true",
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_NOTICES: "false",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  },
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

export default defineConfig({
  test: {
    ...shared,
    globalSetup: ["test/support/bundle-command.ts"],
    maxWorkers: "100%",
    projects: [
      {
        test: {
          ...shared,
          name: "main",
          include: ["test/**/*.test.ts"],
          exclude: [MOCKING, "test/integration/**"],
          // A worker loads and warms the product once for all its files, so a test must undo what it changes.
          isolate: false,
          // Node runs the product itself: under Vitest's loader, each use of an import is a call.
          execArgv: ["--import", "tsx", YOUNG_HEAP],
          server: { deps: { external: [PRODUCT] } },
        },
      },
      { test: { ...shared, name: "docs", include: [MOCKING] } },
    ],
  },
});
