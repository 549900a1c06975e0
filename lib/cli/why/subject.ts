import { type JobAddress, jobAddressSchema } from "../../diagnostics/job.ts";
import { UserError } from "../../runtime/user-error.ts";

export type Subject = { kind: "runner"; name: string } | { kind: "job"; address: JobAddress };

const RUNNER = /^(?:pod\/)?(?<name>[a-z0-9-]{1,63})$/;
const JOB_PATH =
  /^\/(?<repository>[^/]+\/[^/]+)\/actions\/runs\/(?<run>\d+)(?:\/attempts\/(?<attempt>\d+))?(?:\/jobs?\/(?<job>\d+))?(?:\/(?:workflow|usage))?\/?$/;

/** Takes a URL as people paste it. The error does not repeat the text, which may hold a credential. */
export function parseSubject(pasted: string): Subject {
  const text = pasted.trim().replace(/^<(.*)>$/, "$1");
  const name = RUNNER.exec(text)?.groups?.name;
  if (name !== undefined && !/^\d+$/.test(name)) return { kind: "runner", name };

  const url = URL.parse(/^https?:\/\//i.test(text) ? text : `https://${text}`);
  const { repository, run, attempt, job } = JOB_PATH.exec(url?.pathname ?? "")?.groups ?? {};
  const { data: address } = jobAddressSchema.safeParse({
    origin: url?.origin.replace(/^https?:\/\/(www\.)?github\.com$/, "https://github.com"),
    repository,
    runId: Number(run),
    attempt: attempt && Number(attempt),
    jobId: job && Number(job),
  });
  if (address) return { kind: "job", address };
  throw new UserError(
    "Give a runner's name, or the URL of a job or a run, such as https://github.com/acme/app/actions/runs/1234/job/5678.",
  );
}
