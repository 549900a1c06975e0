import { html, type Markup } from "../../core/util/markup.ts";
import { count } from "../../core/util/text.ts";
import { htmlDocument } from "../../sandbox/chart/document.ts";
import { axisTop, figure } from "../../sandbox/chart/scales.ts";
import type { PoolAdvice } from "./advise.ts";
import { HEAD, headline, type Report, remarks, rowOf, verdict } from "./words.ts";

const PLOT = { width: 440, height: 220 };
const OWN_STYLE = `
details:first-of-type { margin-top: 16px }
.trials { display: flex; flex-wrap: wrap; gap: 8px 24px; align-items: start; margin: 8px 0 }
.trials svg { max-width: 520px }
text { fill: var(--soft); font-size: 12px; text-anchor: middle }
text.left { text-anchor: end }
circle { fill: var(--card); stroke: var(--soft); stroke-width: 1.5 }
.advised circle { fill: var(--busy); stroke: var(--busy) }
.advised text { fill: #fff }
tr.advised { font-weight: 600 }
th, td { padding: 2px 8px; text-align: left }
th { color: var(--soft); font-size: 12px }
:is(th, td):is(:nth-child(3), :nth-child(4)) { text-align: right }
`;

export function renderPage(title: string, report: Report): string {
  const body = html`<header><div><h1>Advice for ${title}</h1><p>${headline(report)}</p></div></header>
    ${report.pools.map(
      (
        pool,
      ) => html`<details open><summary><h2>${pool.name}</h2> <span>${count(pool.jobs, "job")}</span></summary>
      <p>${verdict(pool, report)}</p>
      <div class="trials">${chart(pool, report.waitSeconds)}${legend(pool)}</div></details>`,
    )}
    <details open><summary><h2>Merge into rollcall.yaml</h2></summary><pre>${report.yaml}</pre></details>
    <footer>${remarks(report).map((line) => html`<p>${line}</p>`)}</footer>`;
  return htmlDocument(`${title} · Rollcall advice`, body, OWN_STYLE);
}

/** Points are numbered as in the legend, since their settings would not fit beside them. */
function chart({ name, trials, advised }: PoolAdvice, wait: number): Markup {
  const { width, height } = PLOT;
  const right = axisTop(Math.max(...trials.map(({ nodeHours }) => nodeHours)));
  const top = axisTop(Math.max(wait, ...trials.map(({ waitSeconds }) => waitSeconds)));
  const x = (hours: number) => ((width * hours) / right).toFixed(1);
  const y = (seconds: number) => (height * (1 - seconds / top)).toFixed(1);
  const axes = [0, 0.5, 1].map(
    (share) => html`<path class="grid" d="M0 ${y(share * top)}H${x(right)}M${x(share * right)} 0V${y(0)}"/>
      <text class="left" x="-12" y="${y(share * top)}" dy="4">${figure(share * top)}s</text>
      <text x="${x(share * right)}" y="${y(0)}" dy="24">${figure(share * right)}</text>`,
  );
  // The advised one is drawn last, so that no other covers it.
  const points = [...trials.filter((trial) => trial !== advised), advised].map(
    (
      trial,
    ) => html`<g class="${trial === advised ? "advised" : ""}" transform="translate(${x(trial.nodeHours)} ${y(trial.waitSeconds)})">
      <circle r="9"/><text dy="4">${String(trials.indexOf(trial) + 1)}</text></g>`,
  );
  return html`<svg viewBox="${`-60 -32 ${width + 90} ${height + 80}`}" role="img" aria-label="Mean wait against node hours in ${name}">
    ${axes}<text y="-16">Mean wait</text><text x="${x(right / 2)}" y="${y(0)}" dy="42">Node hours</text>
    <path class="minimum" d="M0 ${y(wait)}H${x(right)}"/>
    <text class="left" x="${x(right)}" y="${y(wait)}" dy="-6">--wait</text>${points}</svg>`;
}

function legend(pool: PoolAdvice): Markup {
  const rows = pool.trials.map((trial, index) => {
    const cells = [String(index + 1), ...rowOf(trial, pool)].map((cell) => html`<td>${cell}</td>`);
    return html`<tr class="${trial === pool.advised ? "advised" : ""}">${cells}</tr>`;
  });
  return html`<table><tr>${["", ...HEAD].map((title) => html`<th>${title}</th>`)}</tr>${rows}</table>`;
}
