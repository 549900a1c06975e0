import * as z from "zod";

/** How CDK spells a string or a list that is known only once the stack deploys. */
const TOKEN = /[$#]\{Token\[[^\]]+\]\}/;
/** CDK encodes such a number as one near -1.9e289. */
const NUMBER_TOKENS_BELOW = -1e289;

export function isToken(value: string | number): boolean {
  return typeof value === "string" ? TOKEN.test(value) : value < NUMBER_TOKENS_BELOW;
}

/** Text of that form, or a CDK token, which cannot be checked. */
export function textOrToken(form: RegExp, message: string): z.ZodString {
  return z.string().regex(new RegExp(`${form.source}|${TOKEN.source}`), message);
}
