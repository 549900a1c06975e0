import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import GithubSlugger from "github-slugger";
import { marked } from "marked";

export const ROOT = resolve(import.meta.dirname, "../..");

export function parsePage(path, text = readFileSync(join(ROOT, path), "utf8")) {
  const tokens = [];
  marked.walkTokens(marked.lexer(text), (token) => void tokens.push(token));
  const ofType = (...types) => tokens.filter(({ type }) => types.includes(type));
  const slugger = new GithubSlugger();
  return {
    path,
    blocks: ofType("code").map(({ lang = "", text }) => ({ lang, text })),
    spans: ofType("codespan").map(({ text }) => text),
    links: ofType("link", "image").map(({ href }) => href),
    anchors: ofType("heading").map((heading) => slugger.slug(heading.text)),
  };
}

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
].map((path) => parsePage(path));

export function brokenLinks(page) {
  return page.links.filter((link) => {
    if (URL.canParse(link)) return false;
    const [file, anchor] = link.split("#").map(decodeURIComponent);
    const path = file ? join(dirname(page.path), file) : page.path;
    if (file && !existsSync(join(ROOT, path))) return true;
    if (anchor === undefined) return false;
    const target = file ? (PAGES.find((each) => each.path === path) ?? parsePage(path)) : page;
    return !target.anchors.includes(anchor);
  });
}
