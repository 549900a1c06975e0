import type { ArcSet, Release } from "../arc-set.ts";
import { assigned, parsePath, parseValue } from "../assignments.ts";
import { type Located, textAt } from "../documents.ts";
import type { Report } from "../report.ts";
import { CHART_NAME } from "./signs.ts";
import { setsInValues } from "./values.ts";

/** Before 0.6.1 the chart named its service accounts in other ways. */
const OLD_VERSION = /^v?0\.([1-5]\.|6\.0\b)/;

/** By its name, or by the address that it is pulled from. */
export function isArcChart(chart: string): boolean {
  return (
    chart
      .split("/")
      .at(-1)
      ?.replace(/[:@].*/, "") === CHART_NAME
  );
}

export function refuseOldChart(version: Located, report: Report): void {
  if (OLD_VERSION.test(textAt(version) ?? ""))
    report.cannotApply(version, [], "a chart before 0.6.1 makes other objects of these values.");
}

export function withParameter(values: Located, name: string, parameter: Located, report: Report): Located {
  const path = parsePath(name);
  if (path)
    return {
      ...values,
      value: assigned(values.value, { path, value: parseValue(textAt(parameter) ?? "", path) }),
    };
  report.refuse(parameter, [], "is for a path that Helm could not set.");
  return values;
}

/** The sets that Flux's or Argo's `wrapper` installs. */
export function setsOfRelease(
  wrapper: Located,
  values: Located,
  release: Release,
  report: Report,
  chart?: Located,
): ArcSet[] {
  const locate: Located["locate"] = (path) => ({
    ...wrapper.locate([]),
    ...(path.length > 0 && values.locate(path)),
  });
  const sets = setsInValues({ ...values, locate }, release, report, chart);
  return sets.length > 0 ? sets : [{ kind: "values", value: values.value, locate, ...release }];
}
