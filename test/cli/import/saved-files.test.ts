import { expect, it } from "vitest";
import { file, imported, pod, refusal, values } from "./importing.ts";

it("reads a template's quoted number as a number only where Kubernetes takes nothing else", () => {
  const spec = {
    securityContext: { runAsUser: "1001", supplementalGroups: ["123"] },
    nodeSelector: { priority: "1" },
  };
  const { pools } = imported(file(values({ template: pod({}, spec) })));
  expect(pools.linux.template.spec).toMatchObject({
    securityContext: { runAsUser: 1001, supplementalGroups: [123] },
    nodeSelector: { priority: "1" },
  });
});

it.each([
  ["```yaml\na: 1\nb: 2\n```\n", "Markdown fence"],
  ["a:\u00a01\nb: 2\n", "no-break space"],
  ['// ours\n{"a": 1}\n', "Use #"],
])("names what pasting left in %j", (text, cause) => {
  expect(refusal({ name: "in.yaml", text })).toMatch(new RegExp(`^in.yaml:1: .*${cause}`));
});

it.each([{ name: ["x"] }, { name: ["a=x"] }, { set: ["a=1"] }])(
  "says that a file is empty, whatever the flags: %j",
  (flags) => {
    expect(refusal({ name: "in.yaml", text: "# nothing\n" }, flags)).toMatch(
      /^in.yaml: empty, so no runner set was found/,
    );
  },
);
