import { Document, visit } from "yaml";
import { printable, printableLines } from "./terminal.ts";

/** YAML that is safe on a terminal, and that kubectl and Rollcall both read back as the same value. */
export function printableYaml(value: unknown): string {
  const document = new Document(value, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      // Escapes keep their meaning only inside double quotes, and a block of blank lines loses its spaces.
      const line = String(scalar.value).replaceAll("\n", "");
      if (printable(line) !== line || line.trim() === "") scalar.type = "QUOTE_DOUBLE";
    },
  });
  return printableLines(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}
