import { describe, expect, it } from "vitest";
import { NO_ANSWER } from "../../../lib/sandbox/calls.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import { refusal, Story, waitOf } from "../../support/story.ts";

const ACME = "https://github.com/acme";
const GLOBEX = "https://github.com/globex";
const REPOSITORY = "https://github.com/initech/site";
const ENTERPRISE = "https://github.com/enterprises/umbrella";
const SERVER = "https://ghe.example.com/acme";
const TOKEN = sandboxCredentials().github.personalAccessToken;
const DELIVERY_LOG = /^GET .*\/app\/hook\/deliveries\?/;

const poolAt = (url, rest = {}) => ({ github: { url }, labels: ["x64"], ...rest });

function oneScope(url, { by = "app", ...pool } = {}) {
  const story = new Story({}, { config: { github: { url }, pools: { linux: pool } } });
  if (by === "token") story.secrets.app = JSON.stringify({ token: TOKEN });
  return story;
}

function changeSecret(story, fields) {
  story.secrets.app = JSON.stringify({ ...JSON.parse(story.secrets.app), ...fields });
}

/** `repository` is `owner/name`, or a URL for another host. */
function queueIn(story, repository, options = {}) {
  return story.githubs.queueJobs({ count: 1, labels: ["x64"], runs: 20_000, repository, ...options })[0];
}

function requestsOf(story) {
  const requests = [];
  story.host.calls.observe = ({ service, request }) => service === "github" && requests.push(request);
  return requests;
}

const passed = (...jobs) => jobs.every(({ conclusion }) => conclusion === "success");

describe.each(["webhook", "scale-set"])("with the %s source", (source) => {
  it.each([
    [ACME, "app"],
    [ACME, "token"],
    [REPOSITORY, "app"],
    [REPOSITORY, "token"],
    [ENTERPRISE, "token"],
    [SERVER, "app"],
    ["https://ghe.example.com/enterprises/acme", "token"],
    ["https://acme.ghe.com/acme/app", "app"],
  ])("a job runs in %s by %s, and nothing is left behind", async (url, by) => {
    const story = oneScope(url, { by, source });
    const [job] = story.queue({ runs: "20s" });
    await story.until(() => passed(job));
    await story.runFor("1m");

    expect(story.result()).toMatchObject({ leaked: 0, pools: { linux: { launched: 1 } } });
    expect(
      story.exchanges.filter(
        ({ line, status }) => /github|ghe/.test(line) && status >= 400 && status !== 404,
      ),
    ).toEqual([]);
  });

  it("two organisations, a repository and a second host each get runners of their own", async () => {
    const story = new Story({
      acme: poolAt(ACME, { source }),
      globex: poolAt(GLOBEX, { source }),
      site: poolAt(REPOSITORY, { source }),
      server: poolAt(SERVER, { source }),
    });
    const requests = requestsOf(story);
    const jobs = ["acme/app", "globex/app", "initech/site", `${SERVER}/app`].map((name) =>
      queueIn(story, name),
    );
    const strays = ["initech/other", "https://ghe.example.com/globex/app"].map((name) =>
      queueIn(story, name),
    );
    await story.until(() => passed(...jobs));

    expect(jobs.map(({ runnerName }) => runnerName.split("-")[0])).toEqual([
      "acme",
      "globex",
      "site",
      "server",
    ]);
    expect(story.launched).toHaveLength(4);
    expect(strays.map(({ status }) => status)).toEqual(["queued", "queued"]);
    const bearersAt = (host) =>
      requests.filter(({ url }) => new URL(url).host === host).map(({ headers }) => headers.authorization);
    const atServer = new Set(bearersAt("ghe.example.com").filter((each) => each.startsWith("Bearer")));
    expect(atServer.size).toBeGreaterThan(1);
    expect(bearersAt("api.github.com").filter((bearer) => atServer.has(bearer))).toEqual([]);
  });

  it("an enterprise's runner joins the group that the pool names", async () => {
    const story = oneScope(ENTERPRISE, { source, runnerGroup: "Builds", allowPublicRepositories: true });
    story.github.addRunnerGroup({ name: "builds" });
    story.github.joinEnterprise("subsidiary", "umbrella");
    const job = queueIn(story, "subsidiary/app", { labels: ["linux"] });
    queueIn(story, "outsider/app", { labels: ["linux"] });
    await story.until(() => job.runnerName);

    expect(story.github.registration(job.runnerName).group.name).toBe("builds");
    expect(story.launched).toHaveLength(1);
  });

  it("a repository's pool ignores its runnerGroup", async () => {
    const story = oneScope(REPOSITORY, { source, runnerGroup: "absent" });
    const [job] = story.queue({ runs: "1s" });
    await story.until(() => passed(job));
    expect(story.sent(/runner-?groups/)).toEqual([]);
  });

  it("a public repository gets no runner until the pool allows it", async () => {
    const story = new Story();
    const github = { url: `${ACME}/open` };
    story.github.addScope(github.url, { public: true });
    story.deploy({ pools: { linux: { source, github } } });
    await story.runFor("1m");
    const [job] = story.queue({ repository: "open" });
    await story.runFor("3m");
    expect(story.launched).toEqual([]);

    story.deploy({ pools: { linux: { source, github, allowPublicRepositories: true } } });
    await story.until(() => job.runnerName, "10m");
  });

  it.each(["has bad credentials", "is down", "never answers"])(
    "a scope that %s does not delay another",
    async (failure) => {
      const story = new Story({
        server: poolAt(SERVER, { source, minRunners: 3 }),
        acme: poolAt(ACME, { source }),
      });
      const server = story.githubs.at(SERVER);
      if (failure === "is down") server.impose("outage");
      else if (failure === "never answers") server.handle = () => NO_ANSWER;
      else changeSecret(story, { scopes: { [SERVER]: { token: "revoked" } } });
      await story.runFor("2m");
      const job = queueIn(story, "acme/app");
      await story.until(() => passed(job));

      const alone = new Story({ acme: poolAt(ACME, { source }) });
      await alone.runFor("2m");
      const undisturbed = queueIn(alone, "acme/app");
      await alone.until(() => passed(undisturbed));
      expect(server.registrations).toEqual([]);
      expect(waitOf(job)).toBeLessThan(waitOf(undisturbed) + 3000);
    },
  );
});

describe("a job whose webhook is lost", () => {
  it.each([ACME, REPOSITORY])("is found in %s with a token", async (url) => {
    const story = oneScope(url, { by: "token" });
    await story.runFor("1m");
    const [job] = story.queueUnheard();
    await story.until(() => job.runnerName, "7m");
    expect(story.sent(/\/app\/(hook|installations)|\/installation/)).toEqual([]);
  });

  it("is found in an enterprise's active repository, though its running jobs are never all known", async () => {
    const story = oneScope(ENTERPRISE);
    story.queue();
    await story.runFor("3m");
    const [job] = story.queueUnheard();
    await story.until(() => job.runnerName, "7m");
    const sweep = story.ledger.items().find(({ sk }) => sk.startsWith("sweep#"));
    expect(sweep).toMatchObject({ active: [{ name: "umbrella/app" }], wholeRounds: [] });
  });

  it("counts once when both its enterprise and its organisation are swept", async () => {
    const story = new Story({ all: poolAt(ENTERPRISE), own: poolAt("https://github.com/umbrella") });
    queueIn(story, "umbrella/app", { unroutable: true });
    await story.runFor("3m");
    expect(story.ledger.items().filter(({ sk }) => sk.startsWith("job#"))).toMatchObject([
      { pk: "pool#all" },
    ]);
  });

  it("is replayed from the one log that the App's scopes share, read once an audit", async () => {
    const story = new Story({ acme: poolAt(ACME), globex: poolAt(GLOBEX), site: poolAt(REPOSITORY) });
    await story.runFor("90s");
    story.exchanges.length = 0;
    story.respond = ({ url }, answer) =>
      url.includes("/actions/runs") ? refusal(404, "Not Found") : answer();
    const lift = story.github.impose("lose-webhooks");
    const jobs = ["acme/app", "globex/app", "initech/site"].map((name) => queueIn(story, name));
    lift();
    await story.runFor("3m");

    expect(passed(...jobs)).toBe(true);
    expect(story.sent(DELIVERY_LOG)).toHaveLength(3);
  });

  it("is read again through its own scope when the replay comes late", async () => {
    const story = new Story({ acme: poolAt(ACME), globex: poolAt(GLOBEX) });
    const hidden = (pattern) => (request, answer) =>
      pattern.test(request.url) ? refusal(404, "Not Found") : answer();
    story.respond = hidden(/\/actions\/runs|\/hook\/deliveries/);
    const lift = story.github.impose("lose-webhooks");
    const jobs = ["acme/app", "globex/app"].map((name) => queueIn(story, name));
    lift();
    await story.runFor("5m");
    expect(story.launched).toEqual([]);

    story.respond = hidden(/\/actions\/runs/);
    await story.until(() => passed(...jobs));
  });

  it("is not ruled out by a classic token that sees only public repositories", async () => {
    const story = oneScope(ACME, { by: "token" });
    story.respond = (_, answer) => {
      const response = answer();
      return { ...response, headers: { ...response.headers, "x-oauth-scopes": "admin:org, public_repo" } };
    };
    await story.runFor("3m");
    expect(JSON.stringify(story.logs)).toContain("the token needs the repo scope");
    expect(story.ledger.items().find(({ sk }) => sk.startsWith("sweep#")).wholeRounds).toEqual([]);
  });
});

describe("credentials", () => {
  it("never go to a host that the secret does not name", async () => {
    const story = new Story({ linux: poolAt(SERVER, { minRunners: 1 }) });
    story.secrets.app = JSON.stringify({ token: TOKEN, scopes: { "https://ghe.example": { token: TOKEN } } });
    await story.runFor("2m");
    story.expectHold("github-credentials", /has none for https:\/\/ghe.example.com/);
    expect(story.githubs.at(SERVER).counters.requests).toBe(0);
  });

  it("of an App are refused for an enterprise, until a token is added", async () => {
    const story = oneScope(ENTERPRISE, { minRunners: 1 });
    const withToken = story.secrets.app;
    changeSecret(story, { scopes: undefined });
    await story.runFor("2m");
    story.expectHold("github-credentials", /an App cannot manage an enterprise's runners/);
    story.secrets.app = withToken;
    await story.until(() => story.idle().length === 1, "5m");
  });

  it("use the top-level installationId for its own organisation alone", async () => {
    const story = new Story({ acme: poolAt(ACME), globex: poolAt(GLOBEX) });
    changeSecret(story, { installationId: 4242 });
    const jobs = ["acme/app", "globex/app"].map((name) => queueIn(story, name));
    await story.until(() => passed(...jobs));
    expect(story.sent(/orgs\/acme\/installation/)).toEqual([]);
  });

  it.each([
    ["app", 2],
    ["token", 1],
  ])("by %s, three scopes of two owners keep %i budgets", async (by, budgets) => {
    const story = new Story({ acme: poolAt(ACME), app: poolAt(`${ACME}/app`), globex: poolAt(GLOBEX) });
    if (by === "token") story.secrets.app = JSON.stringify({ token: TOKEN });
    await story.runFor("90s");
    expect(story.ledger.items().filter(({ sk }) => sk.startsWith("budget#"))).toHaveLength(budgets);
  });

  it("keep a refused token out of the logs and the ledger, and take up its replacement", async () => {
    const story = oneScope(ACME, { minRunners: 1 });
    const revoked = "revoked-0123456789";
    story.secrets.app = JSON.stringify({ token: revoked });
    story.respond = ({ headers }, answer) =>
      headers.authorization?.includes(revoked) ? refusal(401, `Bad credentials: ${revoked}`) : answer();
    await story.runFor("90s");
    story.expectHold("github-credentials", /Bad credentials/);
    const whileRefused = JSON.stringify(story.ledger.items());
    story.secrets.app = JSON.stringify({ token: `${TOKEN}\n` });
    await story.until(() => story.idle().length === 1);

    const written = whileRefused + JSON.stringify([story.logs, story.ledger.items()]);
    for (const token of [revoked, TOKEN]) expect(written).not.toContain(token);
  });
});

it("a scenario's jobs can name their repository", async () => {
  const story = new Story({ globex: poolAt(GLOBEX) });
  story.apply({ jobs: { labels: ["x64"], runs: "1s", repository: "globex/app" } });
  await story.until(() => passed(...story.githubs.jobs));
  expect(story.launched).toHaveLength(1);
});
