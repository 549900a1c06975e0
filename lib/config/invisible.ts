import { listMistakes, type Mistake } from "./mistakes.ts";

const SPACES = /[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]/g;
const WITHOUT_WIDTH = /[\u00ad\u180e\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g;
const INVISIBLE = new RegExp(`${SPACES.source}|${WITHOUT_WIDTH.source}`);
const QUOTED_OR_COMMENT = /"[^"]*"|'[^']*'|#.*/g;

/** The text as it looks. */
export function withoutInvisibles(text: string): string {
  return text.replace(SPACES, " ").replace(WITHOUT_WIDTH, "");
}

/** One for each line that has such a character. Those in quotes and comments are named only if there is no other. */
export function invisiblesIn(text: string, file: string): Mistake[] {
  const lines = text.replace(/^\ufeff/, "").split(/\r\n?|\n/);
  const find = (among: string[]): { line: number; character: string }[] =>
    among.flatMap((each, index) => {
      const character = INVISIBLE.exec(each)?.[0];
      return character ? [{ line: index + 1, character }] : [];
    });
  const bare = find(lines.map((line) => line.replace(QUOTED_OR_COMMENT, "")));
  return listMistakes(bare.length > 0 ? bare : find(lines), ({ line, character }) => ({
    file,
    line,
    path: "",
    message: inWords(character),
  }));
}

function inWords(character: string): string {
  const code = `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  if (withoutInvisibles(character) === "") return `holds an invisible character (${code}). Remove it.`;
  return `holds ${character === "\u00a0" ? "a no-break space" : "an unusual space"} (${code}). Type an ordinary space.`;
}
