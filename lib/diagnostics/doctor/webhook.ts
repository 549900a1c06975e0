import * as z from "zod/mini";
import { type GitHubClient, read } from "../../clients/github/client.ts";
import { type DeliveryAttempt, listDeliveries } from "../../clients/github/deliveries.ts";
import { span } from "../../core/util/span.ts";
import { DAY, HOUR, type Millis } from "../../core/util/time.ts";
import { attempt } from "./attempt.ts";
import { type Finding, failed, needs, ok, skipped, type Verdict, warning } from "./finding.ts";
import type { Session } from "./session.ts";

const MOST_PAGES = 10;

const configSchema = z.object({ url: z.optional(z.string()) });

/** The App's webhook and its recent deliveries. `expected` is absent where the stack does not know its own address. */
export async function checkWebhook(
  { inspector, github, app }: Session,
  expected: string | undefined,
): Promise<Finding[]> {
  const both = (subject: string, webhook: Verdict, deliveries: Verdict): Finding[] => [
    { check: "webhook", subject, ...webhook },
    { check: "deliveries", subject, ...deliveries },
  ];
  if (!app) {
    const unseen = skipped("A token's webhook is made by hand. See its Recent Deliveries on GitHub.");
    return both(github.scope.url, unseen, unseen);
  }
  const address = await attempt(inspector, () => checkAddress(github, expected));
  const deliveries =
    address.result === "failed"
      ? needs("webhook")
      : await attempt(inspector, async () => {
          const latest = await latestDeliveries(github, inspector.hasTime);
          return latest
            ? judgeDeliveries(latest, inspector.runtime.clock.now())
            : skipped("GitHub lists the oldest deliveries first, and has too many to reach the latest.");
        });
  return both(app, address, deliveries);
}

async function checkAddress(github: GitHubClient, expected: string | undefined): Promise<Verdict> {
  const reply = await github.call(
    "GET /app/hook/config",
    {},
    { account: "app", priority: "launch", expect: [404] },
  );
  const url = URL.parse(reply.status === 404 ? "" : (read(reply, configSchema).url ?? ""));
  if (!url)
    return failed(
      "The App has no webhook.",
      "Tick Active under Webhook in the App's settings, then run: rollcall setup --take-webhook",
    );
  // The rest of a URL may hold a password.
  const shown = `${url.origin}${url.pathname}`;
  if (expected === undefined)
    return skipped(
      `The App's webhook points at ${shown}. This deployment has no function URL to compare with.`,
    );
  return url.origin === URL.parse(expected)?.origin
    ? ok("The App's webhook points at this stack.")
    : failed(
        `The App's webhook points at ${shown}, and this stack is at ${expected}`,
        "rollcall setup --take-webhook",
      );
}

/** Newest first, in whichever order GitHub lists them. Undefined if the newest are out of reach. */
async function latestDeliveries(
  github: GitHubClient,
  hasTime: () => boolean,
): Promise<DeliveryAttempt[] | undefined> {
  const all: DeliveryAttempt[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES && hasTime(); pages++) {
    const page = await listDeliveries(github, cursor);
    if (!page) return undefined;
    all.push(...page.attempts);
    cursor = page.next;
    const newestFirst = (all[0]?.id ?? 0) > (all.at(-1)?.id ?? 0);
    if (cursor === undefined || newestFirst) return all.sort((a, b) => (a.id > b.id ? -1 : 1));
  }
  return undefined;
}

/** Only jobs' events count: a new App's ping is sent before its secret can have been stored. */
function judgeDeliveries(attempts: readonly DeliveryAttempt[], now: Millis): Verdict {
  const ofJobs = attempts.filter(({ event, at }) => event === "workflow_job" && now - at < DAY);
  const [last] = ofJobs;
  if (!last) return ok("GitHub has sent no job's event in the last day.");
  const lastOne = `The last delivery, ${span(Math.max(0, now - last.at))} ago,`;
  if (!last.succeeded) {
    const { what, fix } = diagnose(last);
    return failed(`${lastOne} ${what}.`, `${fix} The next delivery clears this check.`);
  }
  const recent = ofJobs.filter(({ at }) => now - at < HOUR);
  const failures = recent.filter(({ succeeded }) => !succeeded);
  if (!failures[0]) return ok(`${lastOne} succeeded.`);
  const { what, fix } = diagnose(failures[0]);
  return warning(
    `${lastOne} succeeded, but ${failures.length} of the last ${recent.length} failed. The latest of those ${what}.`,
    `Unless you have mended it since: ${fix}`,
  );
}

function diagnose({ status }: DeliveryAttempt): { what: string; fix: string } {
  if (status === 401) {
    return {
      what: "got 401: the App and the stack have different webhook secrets",
      fix: "Run rollcall setup, which gives the App the stack's secret.",
    };
  }
  return {
    what: status >= 100 ? `got ${status}` : "got no answer",
    fix: "Read the webhook function's log, and check its throttles and any gateway before it.",
  };
}
