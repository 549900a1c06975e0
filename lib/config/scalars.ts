import type { Scalar } from "yaml";

const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF)$/;
const GROUPED_DIGITS = /^[-+]?[1-9]\d*(_\d+)+$/;
const OCTAL = /^0[0-7]+$/;
const FILE_MODE_KEYS = ["defaultMode", "mode"];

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
