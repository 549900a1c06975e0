import { createListenerHandler } from "../lib/controllers/listener/handler.ts";
import { fullRuntime } from "./wiring/full.ts";

export const handler = createListenerHandler(fullRuntime("listener"));
