const MOST_CHARACTERS = 400;

/** Text from outside, made fit for a ledger item, a log line and a terminal: one short line. */
export function brief(text: string): string {
  const line = text.slice(0, MOST_CHARACTERS).replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]+/gu, " ");
  return text.length > MOST_CHARACTERS ? `${line}…` : line.trim();
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}
