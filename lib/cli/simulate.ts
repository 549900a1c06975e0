import { expectationLines, resultLines } from "../sandbox/scenario/report.ts";
import { parseScenario } from "../sandbox/scenario/scenario.ts";
import { simulate } from "../sandbox/scenario/simulate.ts";
import { inputName, readInput } from "./input.ts";
import { printable, printableJson } from "./terminal.ts";

export async function run(file: string, { json, seed }: { json?: boolean; seed: number }): Promise<number> {
  const scenario = parseScenario(await readInput(file), inputName(file));
  const simulation = await simulate(scenario, seed);
  const lines = [
    `Simulated ${scenario.duration} with seed ${seed}.`,
    ...resultLines(simulation),
    ...expectationLines(Object.keys(scenario.expect).length, simulation.missed),
  ];
  process.stdout.write(`${json ? printableJson(simulation) : lines.map(printable).join("\n")}\n`);
  return simulation.missed.length === 0 ? 0 : 1;
}
