import { readFileSync, writeFileSync } from "node:fs";
import { jsonSchema, withKeyTable } from "../lib/config/reference.ts";

const PAGE = "docs/configuration.md";

writeFileSync("rollcall.schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
writeFileSync(PAGE, withKeyTable(readFileSync(PAGE, "utf8")));
