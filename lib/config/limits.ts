import { MIB } from "./file.ts";

export const LIMITS = {
  fileBytes: MIB,
  /** Keys, values, punctuation and line breaks. Parsing takes time by these, not by bytes. */
  tokens: 250_000,
  /** With every YAML alias written out. */
  expandedBytes: 16 * MIB,
  nesting: 64,
  pools: 200,
  runnersPerPool: 10_000,
  /** GitHub's limit, so the pool's name is one of them. */
  labelsPerPool: 100,
  labelLength: 256,
  schedulesPerPool: 20,
  templateBytes: 256 * 1024,
  mistakesListed: 100,
  mistakeLength: 400,
} as const;
