import { HOLDS } from "../lib/core/model/holds.ts";

const HOLD_TABLE = /(<!-- holds: .*-->\n)[\s\S]*?(<!-- end of holds -->)/;

/** The runbook with its table of holds brought up to date. Holds with the same entry share a row. */
export function withHoldTable(page: string): string {
  if (!HOLD_TABLE.test(page)) throw new Error("The page has lost the comments that mark its table of holds.");
  const codes = new Map<string, string[]>();
  for (const [code, { alarm, advice }] of Object.entries(HOLDS)) {
    const entry = `${alarm ? `\`${alarm}\`` : "none"} | ${advice}`;
    codes.set(entry, [...(codes.get(entry) ?? []), `\`${code}\``]);
  }
  const rows = [...codes].map(([entry, shared]) => `| ${shared.join(", ")} | ${entry} |`);
  const table = ["| Hold | Alarm | Do this |", "|---|---|---|", ...rows].join("\n");
  return page.replace(HOLD_TABLE, (_, start, end) => `${start}${table}\n${end}`);
}
