/** Text that is already HTML. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | false | undefined | readonly Part[];

/** Escapes whatever is put into it but other markup, so that a user's text stays text. */
export function html(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  const ours = strings.map((text) => text.replace(/\n\s*/g, "\n"));
  return new Markup(ours.map((text, index) => text + textOf(parts[index])).join(""));
}

function textOf(part: Part): string {
  if (part === undefined || part === false) return "";
  if (part instanceof Markup) return part.text;
  if (typeof part === "object") return part.map(textOf).join("");
  return String(part).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export function figure(amount: number): string {
  return amount.toLocaleString("en-US", { maximumFractionDigits: 1 });
}
