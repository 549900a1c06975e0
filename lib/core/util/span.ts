import { DAY, HOUR, MINUTE, type Millis, SECOND } from "./time.ts";

const UNITS = [
  ["d", DAY],
  ["h", HOUR],
  ["m", MINUTE],
  ["s", SECOND],
] as const;

/** A length of time in its two largest units, such as `2h5m`. */
export function span(length: Millis): string {
  let left = Math.max(0, Math.round(length / SECOND) * SECOND);
  const parts = UNITS.map(([unit, size]) => {
    const amount = Math.floor(left / size);
    left -= amount * size;
    return amount > 0 ? `${amount}${unit}` : "";
  });
  const first = parts.findIndex(Boolean);
  return first < 0 ? "0s" : parts.slice(first, first + 2).join("");
}
