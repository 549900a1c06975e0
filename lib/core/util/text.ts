const MOST_CHARACTERS = 400;
/** Of a longer message, more of the end is kept: each layer puts its own words before the cause. */
const HEAD = 150;
const REDACTED = "[redacted]";
const BASE64_RUN = /[\w+/-]{32,}/g;

/** In base64 about two characters in five are of each case. Names, paths and digests are far more lopsided. */
function looksEncoded(run: string): boolean {
  return [/[^A-Z]+/g, /[^a-z]+/g].every((others) => run.replace(others, "").length >= run.length / 5);
}

/** For an answer to a request that carried these secrets, since a server may repeat what it was sent. */
export function withoutSecrets(text: string, secrets: readonly (string | undefined)[]): string {
  const without = (rest: string, secret: string): string =>
    rest
      .replaceAll(secret, REDACTED)
      .replace(BASE64_RUN, (run) => (Buffer.from(run, "base64").includes(secret) ? REDACTED : run));
  return secrets.reduce<string>((rest, secret) => (secret ? without(rest, secret) : rest), text);
}

/**
 * A message from outside, as `oneLine` and without anything shaped like a key, token or JIT config. It goes by
 * shape because a pod's last words are read by a function that never saw its JIT config.
 */
export function brief(text: string): string {
  const safe = text.replace(BASE64_RUN, (run) => (looksEncoded(run) ? REDACTED : run));
  const tail = MOST_CHARACTERS - HEAD - 1;
  return oneLine(safe.length > MOST_CHARACTERS ? `${safe.slice(0, HEAD)}…${safe.slice(-tail)}` : safe);
}

/** Text from outside, made fit for a ledger item, a log line and a terminal: one short line. */
export function oneLine(text: string): string {
  const line = text.slice(0, MOST_CHARACTERS).replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]+/gu, " ");
  return text.length > MOST_CHARACTERS ? `${line}…` : line.trim();
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}
