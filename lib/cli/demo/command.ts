import { runDemo } from "../../sandbox/demo/demo.ts";
import { printable } from "../io/terminal.ts";

/** Plays the demo's half hour in about 30 seconds. */
const SPEED = 60;

export async function run(): Promise<number> {
  // The SDK is pinned to a release that supports Node 20, so its warning about later ones is noise.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const passed = await runDemo({
    speed: SPEED,
    print: (line) => process.stdout.write(`${printable(line)}\n`),
  });
  return passed ? 0 : 1;
}
