import { createListenerHandler } from "../lib/handlers/listener.ts";
import { clusterRuntime } from "./wiring/cluster.ts";

export const handler = createListenerHandler(clusterRuntime("listener"));
