import { runDemo } from "../sandbox/demo/demo.ts";
import { printable } from "./terminal.ts";

/** Plays the demo's half hour in about 30 seconds. */
const SPEED = 60;

export async function run(): Promise<number> {
  const passed = await runDemo({
    speed: SPEED,
    print: (line) => process.stdout.write(`${printable(line)}\n`),
  });
  return passed ? 0 : 1;
}
