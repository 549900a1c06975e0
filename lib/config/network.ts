import * as z from "zod";
import { objectName } from "./kubernetes-names.ts";
import { section } from "./values.ts";

const proxyUrl = z.string().superRefine((text, context) => {
  const url = URL.parse(text);
  if (!url || !/^https?:\/\/\S+$/i.test(text))
    context.addIssue("must be a URL such as http://proxy.example.com:3128.");
  else if (url.username || url.password)
    context.addIssue(
      "must not hold a user name or password. They belong in a secret: see credentialsSecret.",
    );
});

const range = z.union([z.cidrv4(), z.cidrv6()]);

function hasSoundRanges(entry: string): boolean {
  return entry.split(/[\s,]+/).every((part) => !part.includes("/") || range.safeParse(part).success);
}

export const proxy = section(
  z.strictObject({
    http: proxyUrl.optional().describe("The proxy for plain HTTP."),
    https: proxyUrl.optional().describe("The proxy for HTTPS."),
    noProxy: z
      .array(z.string().trim().min(1).refine(hasSoundRanges, "is not a range such as 10.0.0.0/8."))
      .default([])
      .describe("Hosts, domains and ranges to reach directly."),
    credentialsSecret: objectName
      .optional()
      .describe("A Secret beside the pods, with the keys `username` and `password`."),
  }),
);

export const caBundle = z
  .string()
  .refine(
    (text) => text.includes("-----BEGIN CERTIFICATE-----"),
    "must be certificates in PEM form, not a path.",
  )
  .refine((text) => !text.includes("PRIVATE KEY"), "holds a private key. Leave only the certificates.");

export const poolCa = section(
  z.strictObject({
    configMap: objectName.describe("An existing ConfigMap in the pool's namespace."),
    key: z
      .string()
      .regex(/^[\w.-]{1,253}$/, "must be a ConfigMap's key.")
      .describe("Its key that holds the certificates."),
    mountPath: z
      .string()
      .regex(/^(\/|[A-Za-z]:[\\/])./, "must be the absolute path of a directory below the root.")
      .optional()
      .describe("The runner's directory for them. `/usr/local/share/ca-certificates` if unset, on Linux."),
  }),
);
