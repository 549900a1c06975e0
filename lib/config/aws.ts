import * as z from "zod";
import { section } from "./values.ts";

/** What the stack is built with. None of it reaches the planner. */
export const aws = section(z.strictObject({}));
