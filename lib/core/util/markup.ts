/** HTML that is safe as it stands. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = string | Markup | readonly Markup[];

function textOf(part: Part): string {
  if (typeof part === "string") return part.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
  return part instanceof Markup ? part.text : part.map(textOf).join("");
}

/** A template whose strings stay text, in an element or in a quoted attribute. */
export function html(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(String.raw({ raw: literals }, ...parts.map(textOf)));
}
