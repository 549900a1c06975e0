import { readFileSync, writeFileSync } from "node:fs";
import { jsonSchema, withKeyTable } from "../lib/config/reference.ts";
import { withHoldTable } from "./hold-table.ts";

function rewrite(page: string, update: (text: string) => string): void {
  writeFileSync(page, update(readFileSync(page, "utf8")));
}

writeFileSync("rollcall.schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
rewrite("docs/configuration.md", withKeyTable);
rewrite("docs/runbook.md", withHoldTable);
