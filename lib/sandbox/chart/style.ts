/** Layers that share a plot differ in lightness and keep their order. The rest is labelled. */
export const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2330; --soft: #566173; --rule: #e1e5eb;
  --busy: #0b559f; --idle: #a9d6f5; --starting: #e69500; --queued: #8a63c9; --bad: #bf3f00; --good: #00704f;
  --condition: #8893a3 }
@media (prefers-color-scheme: dark) {
  :root { --page: #10141a; --card: #191f28; --ink: #e9edf3; --soft: #a0abbb; --rule: #2d3643; --busy: #2b6fc0;
    --idle: #b5def8; --starting: #e69500; --queued: #a98be0; --bad: #ff8f5a; --good: #4fd1a5; --condition: #76839a }
}
* { box-sizing: border-box }
body { max-width: 1180px; margin: 0 auto; padding: 24px; background: var(--page); color: var(--ink);
  font: 14px/1.4 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere }
h1, h2, p, dl, dd { margin: 0 }
h1 { font-size: 24px }
h2 { display: inline; margin-right: 8px; font-size: 16px }
small, footer, dt, header p, summary span, .axis, .times { color: var(--soft) }
small, footer, .axis, .times { font-size: 12px }
header { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; justify-content: space-between }
.verdict { padding: 5px 14px; border: 1.5px solid; border-radius: 20px; font-weight: 600 }
.verdict.met { color: var(--good) }
.verdict.missed { color: var(--bad) }
.met::before { content: "✓ " }
.missed::before { content: "✗ " }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(170px, 1fr)); gap: 10px; margin: 16px 0 10px }
dl div, details, .problems { padding: 10px 16px; border: 1px solid var(--rule); border-radius: 8px; background: var(--card) }
dd { font-size: 22px; font-weight: 600 }
dd small { display: block; font-weight: 400 }
.problems { margin: 16px 0 0; padding-left: 32px; border: 1.5px solid var(--bad) }
details { margin-bottom: 10px; overflow-x: auto }
summary { cursor: pointer }
.chart { display: grid; grid-template-columns: 144px 56px 1fr; row-gap: 6px; min-width: 760px; padding: 18px 20px 0 0 }
.label strong, .label > small { display: block }
.label.wide { grid-column: span 2; display: flex; justify-content: space-between; align-items: center;
  padding-right: 8px; font-size: 13px; white-space: nowrap }
.label.wide small { display: inline }
.label i { display: inline-block; width: 14px; height: 10px; margin-right: 6px; background: currentColor }
.label i.minimum { height: 5px; border-top: 2px dashed; background: none }
.axis { display: flex; flex-direction: column; justify-content: space-between; margin: -8px 8px 4px 0; text-align: right }
svg { display: block; width: 100%; overflow: visible }
.plot { height: 84px; margin-bottom: 12px; border-bottom: 1px solid var(--soft) }
.plot:nth-of-type(2) { height: 180px }
.lane { position: relative; height: 18px; background: var(--page) }
path { fill: currentColor; shape-rendering: crispEdges; vector-effect: non-scaling-stroke }
path.grid { fill: none; stroke: var(--rule) }
path.halo { fill: none; stroke: var(--card); stroke-width: 2 }
path.minimum { fill: none; stroke: var(--ink); stroke-width: 2; stroke-dasharray: 6 4 }
.busy { color: var(--busy) }
.idle { color: var(--idle) }
.starting, .launching { color: var(--starting) }
.queued { color: var(--queued) }
.condition, .ready { color: var(--condition) }
.short, .paused, .fault, .warned { color: var(--bad) }
.marks b { position: absolute; margin-left: -5px; font-size: 11px; line-height: 18px; white-space: nowrap }
.marks b::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 1px;
  background: currentColor; vertical-align: -1px }
.hit b::before { clip-path: polygon(0 0, 100% 0, 50% 100%) }
.fault b::before { clip-path: polygon(50% 0, 100% 50%, 50% 100%, 0 50%) }
.times { position: relative; grid-column: 3; height: 20px }
.times span { position: absolute; transform: translateX(-50%); white-space: nowrap }
`;
