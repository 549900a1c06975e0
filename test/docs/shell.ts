import { parse } from "shell-quote";
import { scriptsOf } from "./yaml-blocks.ts";

/** The languages of code blocks that hold no command and no configuration. Any other that is not read is refused. */
const PLAIN = ["", "text", "json", "ts", "csv"];
const WAYS_IN = [
  ["rollcall"],
  ["npx", "rollcall"],
  ["npm", "run", "-s", "rollcall", "--"],
  ["npm", "run", "rollcall", "--"],
];
const KEYWORDS = /^(do|then|else|if|until|while|!|time|\w+=.*)$/;
const REDIRECTIONS = [">", ">>", "<", ">&"];

export function scriptsIn({ lang, text }) {
  if (lang === "sh" || lang === "bash") return [text];
  if (lang === "console") return text.split("\n").flatMap((line) => /^\$ (.*)/.exec(line)?.[1] ?? []);
  if (lang === "yaml") return scriptsOf(text);
  if (!PLAIN.includes(lang)) throw new Error(`Nothing checks a block of "${lang}"`);
  if (lang === "" && /^(npx )?rollcall [a-z]/m.test(text))
    throw new Error(`Mark this block as sh or text:\n${text}`);
  return [];
}

/** The words of each simple command, without redirections. Variables stay as they are written. */
export function commandsIn(script) {
  return script
    .replaceAll("\\\n", " ")
    .split("\n")
    .flatMap((line) => {
      const commands = [[]];
      const tokens = parse(line.replace(/"(\$\([^"]*\))"/g, "$1"), (name) => `$${name}`);
      for (const [index, token] of tokens.entries()) {
        const word = token.pattern ?? token;
        if (REDIRECTIONS.includes(tokens[index - 1]?.op)) continue;
        if (typeof word !== "string") commands.push([]);
        else if (commands.at(-1).length > 0 || !KEYWORDS.test(word)) commands.at(-1).push(word);
      }
      return commands.filter((words) => words.length > 0);
    });
}

/** The arguments of each call of `rollcall`. */
export function rollcallsIn(script) {
  return commandsIn(script).flatMap((words) => {
    const way = WAYS_IN.find((each) => each.every((word, index) => words[index] === word));
    return way ? [words.slice(way.length)] : [];
  });
}

export function npmScriptsIn(script) {
  return commandsIn(script).flatMap(([program, ...rest]) => {
    const [verb, name] = rest.filter((word) => !word.startsWith("-"));
    if (program !== "npm") return [];
    return ["start", "test"].includes(verb) ? verb : (verb === "run" && name) || [];
  });
}
