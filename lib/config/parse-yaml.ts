import { CST, type Document, Lexer, type LineCounter, parseAllDocuments } from "yaml";

/** The text's documents with their syntax errors, or undefined if it has too many tokens to parse. */
export function parseYaml(
  text: string,
  lineCounter: LineCounter,
  maxTokens: number,
): Document.Parsed[] | undefined {
  const source = text.replace(/\r\n?/g, "\n");
  if (hasTooManyTokens(source, maxTokens)) return undefined;
  // The parser makes an Error of every fault, and taking their stacks is most of the time that a bad file costs.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return parseAllDocuments(source, {
      lineCounter,
      schema: "core",
      merge: true,
      stringKeys: true,
      resolveKnownTags: false,
      prettyErrors: false,
      // The library's check takes quadratic time; expandAliases makes its own.
      uniqueKeys: false,
    });
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function hasTooManyTokens(source: string, maxTokens: number): boolean {
  let tokens = 0;
  for (const token of new Lexer().lex(source)) {
    const isWritten = token !== CST.SCALAR && CST.tokenType(token) !== "space";
    if (isWritten && ++tokens > maxTokens) return true;
  }
  return false;
}
