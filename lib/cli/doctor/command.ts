import { count } from "../../core/util/text.ts";
import type { Millis } from "../../core/util/time.ts";
import type { Finding } from "../../diagnostics/doctor/finding.ts";
import { type BackendOptions, connect } from "../backend/connect.ts";
import { type Colour, paint, progress, show } from "../io/output.ts";
import { printable } from "../io/terminal.ts";
import { type Diagnosis, diagnose } from "./doctor.ts";

const COLOURS: Record<Finding["result"], Colour> = {
  ok: "green",
  warning: "yellow",
  failed: "red",
  skipped: "dim",
};
const RESULT_WIDTH = "warning".length;
const MOST_SUBJECTS_NAMED = 3;

export async function run(options: BackendOptions & { smoke?: boolean; wait?: Millis }): Promise<number> {
  const diagnosis = await diagnose(await connect(options), { ...options, progress });
  show(diagnosis, options, renderDiagnosis);
  return diagnosis.healthy ? 0 : 1;
}

/** What needs doing comes last, where it stays in sight. */
export function renderDiagnosis({ findings }: Diagnosis): string[] {
  const width = Math.max(...findings.map(({ check }) => check.length));
  const lines = (["ok", "skipped", "warning", "failed"] as const).flatMap((result) =>
    alike(findings.filter((finding) => finding.result === result)).flatMap(({ finding, subjects }) => {
      const label = paint(COLOURS[result], result.padEnd(RESULT_WIDTH));
      const line = `${label}  ${finding.check.padEnd(width)}  ${printable(`${subjects}: ${finding.message}`)}`;
      return "fix" in finding
        ? [line, `${" ".repeat(RESULT_WIDTH)}  ${paint("bold", "Fix:")} ${printable(finding.fix)}`]
        : [line];
    }),
  );
  const total = (result: Finding["result"]): number =>
    findings.filter((each) => each.result === result).length;
  return [
    ...lines,
    "",
    `${total("ok")} ok, ${count(total("warning"), "warning")}, ${total("failed")} failed, ${total("skipped")} skipped.`,
  ];
}

/** One line for those that say the same, and for the passes of one check when there are many. */
function alike(findings: readonly Finding[]): { finding: Finding; subjects: string }[] {
  const groups = new Map<string, { finding: Finding; names: string[] }>();
  for (const each of findings) {
    const many =
      each.result === "ok" &&
      findings.filter(({ check }) => check === each.check).length > MOST_SUBJECTS_NAMED;
    const finding = many ? { ...each, message: "All pass." } : each;
    const key = JSON.stringify({ ...finding, subject: undefined });
    groups.set(key, { finding, names: [...(groups.get(key)?.names ?? []), each.subject] });
  }
  return [...groups.values()].map(({ finding, names }) => {
    const more = "fix" in finding ? 0 : names.length - MOST_SUBJECTS_NAMED;
    const subjects =
      more > 0 ? `${names.slice(0, MOST_SUBJECTS_NAMED).join(", ")} and ${more} more` : names.join(", ");
    return { finding, subjects };
  });
}
