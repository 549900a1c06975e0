import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type * as z from "zod";
import { clustersInUse } from "../../clients/kubernetes/manifests.ts";
import { alarmEmail, UNHEARD_ALARMS } from "../../config/aws.ts";
import { clusterName } from "../../config/clusters.ts";
import { MIB, readTextFile } from "../../config/file.ts";
import { scopeUrl } from "../../config/github-url.ts";
import { loadConfig, parseConfigText } from "../../config/load.ts";
import type { Config } from "../../config/schema.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import { CONFIG_FILE } from "../backend/connect.ts";
import { type Answers, APP_FILE, APP_TEXT, CDK_SETTINGS, configText, IGNORED } from "./templates.ts";

interface Question {
  option: string;
  prompt: string;
  schema: z.ZodType<string>;
}

/** Undefined where there is nobody to ask. */
type Ask = ((prompt: string) => Promise<string>) | undefined;

export interface Initialised {
  written: string[];
  kept: string[];
  notes: string[];
  warnings: string[];
  /** Commands to run. */
  next: string[];
}

class UsageError extends UserError {
  override readonly exitCode = 2;
}

const URL_QUESTION: Question = {
  option: "--url",
  prompt: "Your GitHub organisation's URL, such as https://github.com/acme",
  schema: scopeUrl,
};
const CLUSTER_QUESTION: Question = {
  option: "--cluster",
  prompt: "Your EKS cluster's name",
  schema: clusterName,
};

const EMAIL_QUESTION: Question = { option: "--email", prompt: "Where alarms go", schema: alarmEmail };

/** Writes what the folder lacks. Nothing is written until the configuration is known to be valid. */
export async function initialise(folder: string, given: Partial<Answers>, ask: Ask): Promise<Initialised> {
  const at = (file: string): string => join(folder, file);
  const notes: string[] = [];
  const files = new Map<string, string>();
  const kept: string[] = [];

  let config: Config;
  if (existsSync(at(CONFIG_FILE))) {
    config = loadConfig(at(CONFIG_FILE));
    kept.push(CONFIG_FILE);
    const unused = Object.keys(given).map((key) => `--${key}`);
    if (unused.length > 0) notes.push(`Not used: ${unused.join(", ")}. Edit ${CONFIG_FILE} instead.`);
  } else {
    const text = configText({
      url: await answer(URL_QUESTION, given.url, ask),
      cluster: await answer(CLUSTER_QUESTION, given.cluster, ask),
      source: given.source ?? "webhook",
      email: given.email === undefined ? undefined : await answer(EMAIL_QUESTION, given.email, ask),
    });
    config = parseConfigText(text, CONFIG_FILE);
    files.set(CONFIG_FILE, text);
  }

  const holds = (file: string, text: string): boolean =>
    !existsSync(at(file)) || readTextFile(at(file), MIB).includes(text);
  if (holds("cdk.json", CDK_SETTINGS.app) && holds(APP_FILE, "rollcall-runners")) {
    files.set(APP_FILE, APP_TEXT).set("cdk.json", `${JSON.stringify(CDK_SETTINGS, null, 2)}\n`);
  } else {
    notes.push(
      `This folder has another app's cdk.json or ${APP_FILE}, so no CDK app was written. Add this to yours, with both names from rollcall-runners: new RollcallStack(app, loadConfig("${CONFIG_FILE}"))`,
    );
  }
  files.set(".gitignore", IGNORED);

  const written: string[] = [];
  for (const [file, text] of files) (create(at(file), text) ? written : kept).push(file);
  const { email, topicArn } = config.aws.alarms;
  return {
    written,
    kept,
    notes,
    warnings: email || topicArn ? [] : [UNHEARD_ALARMS],
    next: nextSteps(config),
  };
}

async function answer(
  { option, prompt, schema }: Question,
  given: string | undefined,
  ask: Ask,
): Promise<string> {
  for (let asking = prompt; ; ) {
    const text = given ?? (await ask?.(asking));
    if (text === undefined) throw new UsageError(`${option} is missing. ${prompt}.`);
    const { data, error } = schema.safeParse(text);
    if (!error) return data;
    const objection = `${option}: ${error.issues[0]?.message}`;
    if (given !== undefined) throw new UsageError(objection);
    asking = `${objection}\n${prompt}`;
  }
}

/** False if the file is there. */
function create(path: string, text: string): boolean {
  try {
    writeFileSync(path, text, { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw new UserError(`Cannot write ${path}: ${messageOf(error)}. Run this in a folder of your own.`);
  }
}

function nextSteps(config: Config): string[] {
  const clusters = clustersInUse(config);
  const apply =
    clusters.length > 1
      ? clusters.map(
          (key) => `npx rollcall manifests --cluster ${key} | kubectl apply --context CONTEXT -f -`,
        )
      : ["npx rollcall manifests | kubectl apply -f -"];
  return ["npx cdk deploy", ...apply, "npx rollcall setup", "npx rollcall doctor"];
}
