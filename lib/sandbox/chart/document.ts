import { html, Markup } from "../../core/util/markup.ts";
import { STYLE } from "./style.ts";

/** One file with no script, which fetches nothing. */
export function htmlDocument(title: string, body: Markup, ownStyle = ""): string {
  return html`<!doctype html>
    <html lang="en">
    <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <title>${title}</title>
    <style>${new Markup(STYLE + ownStyle)}</style>
    </head>
    <body>
    ${body}
    </body>
    </html>
  `.text;
}
