import { createInterruptionHandler } from "../lib/handlers/interruption.ts";
import { baseRuntime } from "./wiring/base.ts";

export const handler = createInterruptionHandler(baseRuntime("interruption"));
