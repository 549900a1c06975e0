import * as z from "zod/mini";
import { readDocuments } from "../../config/document.ts";
import { MIB } from "../../config/file.ts";
import { formatMistake } from "../../config/mistakes.ts";
import { withIntegers } from "../../config/scalars.ts";
import { classifyPod, type PodVerdict } from "../../core/lifecycle/classify.ts";
import { inWords } from "../../core/model/causes.ts";
import { RUNNER_CONTAINER } from "../../core/model/pool.ts";
import { type Pod, podSchema } from "../../core/observed/kubernetes-objects.ts";
import { podFacts } from "../../core/observed/pod-facts.ts";
import { classifyRefusal } from "../../core/observed/refusal.ts";
import { UserError } from "../../runtime/user-error.ts";
import { inputName, readInput } from "../io/input.ts";
import { printable, printableJson } from "../io/terminal.ts";

const MOST_BYTES = 64 * MIB;
const MOST_YAML_TOKENS = 1_000_000;
/** More than 64 MiB of pods has, even with no white space. Parsing takes its time by these, not by bytes. */
const MOST_JSON_MARKS = 6_000_000;
const WANTED = "Give the output of: kubectl get pod NAME -o json";

const MEANINGS: Record<PodVerdict["verdict"], string> = {
  interrupted: "It never counts toward the failure limit.",
  fault:
    "If the runner had no job, it counts toward the failure limit: at once, or if it lasts past its grace.",
  waiting: "It never counts toward the failure limit.",
  unclear:
    "The pod alone cannot tell. It counts only if the runner never came online and is still registered.",
  running: "Nothing counts yet. The runner must come online within startTimeout.",
};

const listSchema = z.object({ items: z.array(z.unknown()) });
const refusalSchema = z.object({
  kind: z.literal("Status"),
  code: z.coerce.number(),
  reason: z.optional(z.string()),
  message: z.string(),
});

interface Explanation {
  verdict: PodVerdict["verdict"];
  cause: string;
  pod?: string;
  explanation: string;
}

export async function run(file: string, { json }: { json?: boolean }): Promise<number> {
  const explanations = explain(await readInput(file, MOST_BYTES), inputName(file));
  if (json)
    process.stdout.write(
      `${printableJson(explanations.length === 1 ? explanations[0] : explanations).trimEnd()}\n`,
    );
  else {
    for (const { pod = "The pod", verdict, explanation } of explanations) {
      process.stdout.write(`${printable(`${pod}: ${verdict}. ${explanation}`)}\n  ${MEANINGS[verdict]}\n`);
    }
  }
  return 0;
}

/** Takes pods, lists of pods, or the API server's refusal to create one, as JSON or YAML. */
export function explain(text: string, source: string): Explanation[] {
  const documents = documentsIn(text, source);
  if (documents.length === 0) throw new UserError(`${source} is empty. ${WANTED}`);
  return documents.flatMap((document) => explainOne(document, source));
}

function documentsIn(text: string, source: string): unknown[] {
  // A few words show most large files to be something else, long before they could be parsed.
  if (text.length > MIB && !text.includes("containers"))
    throw new UserError(`${source} is not a pod: it has no containers. ${WANTED}`);
  if (hasTooManyMarks(text))
    throw new UserError(
      `${source} has too many values to be pods. The limit is ${MOST_JSON_MARKS} commas and opening brackets. ${WANTED}`,
    );
  try {
    // A cluster's worth of pods is quick to read only as JSON.
    return [JSON.parse(text)];
  } catch {
    const read = readDocuments(text, source, { maxTokens: MOST_YAML_TOKENS, confidential: true });
    if (read.ok) return read.value.map(({ value }) => value);
    const mistakes = read.mistakes.map(formatMistake).join("\n");
    throw new UserError(`${source} is not JSON or YAML. ${WANTED}\n${mistakes}`);
  }
}

function hasTooManyMarks(text: string): boolean {
  let marks = 0;
  for (const mark of ",{[")
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1))
      if (++marks > MOST_JSON_MARKS) return true;
  return false;
}

function explainOne(document: unknown, source: string): Explanation[] {
  const refusal = refusalSchema.safeParse(document).data;
  if (refusal) {
    const judged = classifyRefusal({ ...refusal, status: refusal.code });
    const words = judged.verdict === "running" ? "an earlier attempt created it" : inWords(judged);
    return [{ verdict: judged.verdict, cause: judged.cause, explanation: sentence(words) }];
  }

  const items = listSchema.safeParse(document).data?.items ?? [document];
  if (items.length === 0)
    throw new UserError(`${source} lists no pods. Check the namespace and the selector.`);
  return items.map((item) => {
    const pod = podIn(withIntegers(item), source);
    const judged = classifyPod(podFacts(pod, Date.now()));
    const words = judged.verdict === "running" ? "nothing is wrong with it yet" : inWords(judged);
    return {
      verdict: judged.verdict,
      cause: judged.cause,
      pod: pod.metadata.name,
      explanation: sentence(words),
    };
  });
}

function podIn(item: unknown, source: string): Pod {
  const { data: pod, error } = podSchema.safeParse(item);
  if (!pod) {
    const path = error.issues[0]?.path.join(".") || "the document";
    throw new UserError(`${source} is not a pod: ${path} is missing or of the wrong type. ${WANTED}`);
  }
  if (!pod.spec.containers.some(({ name }) => name === RUNNER_CONTAINER)) {
    throw new UserError(
      `${source}: pod ${pod.metadata.name} has no container named ${RUNNER_CONTAINER}, so it is not a runner.`,
    );
  }
  return pod;
}

function sentence(words: string): string {
  return `${words.charAt(0).toUpperCase()}${words.slice(1)}.`;
}
