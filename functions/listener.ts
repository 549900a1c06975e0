import { createListenerHandler } from "../lib/handlers/listener.ts";
import { fullRuntime } from "./wiring/full.ts";

export const handler = createListenerHandler(fullRuntime("listener"));
