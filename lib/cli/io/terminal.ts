const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** Spells out control characters, line breaks included, so that a user's text cannot drive the terminal. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** `printable` for text whose line breaks are our own. */
export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

/** JSON that is safe on a terminal and parses back to the same value. */
export function printableJson(value: unknown): string {
  return printableLines(JSON.stringify(value, null, 2));
}
