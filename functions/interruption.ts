import { createInterruptionHandler } from "../lib/controllers/interruption/handler.ts";
import { baseRuntime } from "./wiring/base.ts";

export const handler = createInterruptionHandler(baseRuntime("interruption"));
