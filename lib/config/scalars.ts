import type { Scalar } from "yaml";
import { LIMITS } from "./limits.ts";
import { isMapping } from "./values.ts";

const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF)$/;
const GROUPED_DIGITS = /^[-+]?[1-9]\d*(_\d+)+$/;
const OCTAL = /^0[0-7]+$/;
const FILE_MODE_KEYS = ["defaultMode", "mode"];

/** Kubernetes takes only a number in these. Ports and quantities may be text, so they are not here. */
const INTEGER_KEY =
  /^(runAs(User|Group)|fsGroup|supplementalGroups|(container|host)Port|\w+Seconds|(failure|success)Threshold|priority|weight|maxSkew|minDomains|code|exitCode|signal|restartCount)$/;
/** In these the keys are the user's own, and the values are text. */
const TEXT_MAPS = ["labels", "annotations", "nodeSelector", "matchLabels", "options", "volumeAttributes"];

/**
 * kubectl and Helm read YAML 1.1, and templates are copied from their files. Gives an unquoted
 * scalar the value that it has there, or returns the reason that it needs another spelling.
 */
export function readLikeKubectl(scalar: Scalar, key: PropertyKey | undefined): string | undefined {
  const text = scalar.source;
  if (scalar.type !== "PLAIN" || scalar.tag !== undefined || text === undefined) return undefined;
  if (text.includes(":\u00a0")) return "a no-break space follows the colon. Type an ordinary space.";
  if (TRUE.test(text)) scalar.value = true;
  else if (FALSE.test(text)) scalar.value = false;
  else if (GROUPED_DIGITS.test(text)) scalar.value = Number(text.replaceAll("_", ""));
  else if (OCTAL.test(text)) {
    const octal = Number.parseInt(text, 8);
    if (octal !== scalar.value && !FILE_MODE_KEYS.includes(String(key))) {
      return `${text} could be octal (${octal}) or decimal (${scalar.value}). Write one of those, or quote it if it is text.`;
    }
    scalar.value = octal;
  }
  if (typeof scalar.value === "number" && !(Math.abs(scalar.value) <= Number.MAX_SAFE_INTEGER)) {
    return `${text} is not a number that can be kept exactly. Quote it if it is text.`;
  }
  return undefined;
}

/** A copy in which a quoted number is a number, wherever Kubernetes takes nothing else. */
export function withIntegers(value: unknown, key = "", depth = 0): unknown {
  if (typeof value === "string")
    return INTEGER_KEY.test(key) && /^-?\d{1,15}$/.test(value) ? Number(value) : value;
  if (depth > LIMITS.nesting) return value;
  if (Array.isArray(value)) return value.map((item) => withIntegers(item, key, depth + 1));
  if (!isMapping(value)) return value;
  const keyFor = (name: string): string => (TEXT_MAPS.includes(key) ? "" : name);
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [name, withIntegers(item, keyFor(name), depth + 1)]),
  );
}
