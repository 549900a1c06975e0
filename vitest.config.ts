import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/{unit,scenario}/**/*.test.ts"],
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      CDK_DISABLE_CLI_TELEMETRY: "true",
      CDK_NOTICES: "false",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    },
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
