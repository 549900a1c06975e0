import type { ApiObject, Metadata, PodSpec, Secret } from "./objects.ts";
import { type Cause, invalid } from "./refusals.ts";

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const LABEL_PART = /^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$/;
const MAX_LABEL = 63;
const MAX_SUBDOMAIN = 253;
const MAX_ANNOTATION_BYTES = 256 * 1024;
const MAX_SECRET_BYTES = 1024 * 1024;
const LABEL_RULE = `must be at most ${MAX_LABEL} alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character`;

/** Throws 422 with every cause. */
export function validate(object: ApiObject): void {
  const causes = [
    ...metadataCauses(object.metadata),
    ...(object.kind === "Pod" ? specCauses(object.spec) : []),
    ...(object.kind === "Secret" ? secretCauses(object) : []),
  ];
  if (causes.length > 0) throw invalid(object.kind, object.metadata.name, causes);
}

export function invalidValue(field: string, value: string, rule: string): Cause {
  return { reason: "FieldValueInvalid", message: `Invalid value: ${JSON.stringify(value)}: ${rule}`, field };
}

function required(field: string): Cause {
  return { reason: "FieldValueRequired", message: "Required value", field };
}

function tooLong(field: string, bytes: number): Cause {
  return { reason: "FieldValueTooLong", message: `Too long: may not be more than ${bytes} bytes`, field };
}

function isSubdomain(name: string): boolean {
  return name.length <= MAX_SUBDOMAIN && name.split(".").every((part) => DNS_LABEL.test(part));
}

function isLabelPart(text: string): boolean {
  return text.length <= MAX_LABEL && LABEL_PART.test(text);
}

export function isLabelValue(value: string): boolean {
  return value === "" || isLabelPart(value);
}

export function isLabelKey(key: string): boolean {
  const slash = key.indexOf("/");
  return isLabelPart(key.slice(slash + 1)) && (slash < 0 || isSubdomain(key.slice(0, slash)));
}

function* metadataCauses({ name, labels, annotations, ownerReferences }: Metadata): Generator<Cause> {
  if (!isSubdomain(name)) {
    const rule = `must be a lowercase RFC 1123 subdomain of at most ${MAX_SUBDOMAIN} characters`;
    yield name ? invalidValue("metadata.name", name, rule) : required("metadata.name");
  }
  for (const [key, value] of Object.entries(labels ?? {})) {
    if (!isLabelKey(key)) yield invalidValue("metadata.labels", key, `name part ${LABEL_RULE}`);
    if (!isLabelValue(value)) yield invalidValue("metadata.labels", value, `a valid label ${LABEL_RULE}`);
  }
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations ?? {})) {
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
    if (!isLabelKey(key.toLowerCase()))
      yield invalidValue("metadata.annotations", key, `name part ${LABEL_RULE}`);
  }
  if (bytes > MAX_ANNOTATION_BYTES) yield tooLong("metadata.annotations", MAX_ANNOTATION_BYTES);
  for (const owner of ownerReferences ?? []) {
    for (const field of ["apiVersion", "kind", "name", "uid"] as const) {
      if (!owner[field]) yield invalidValue(`metadata.ownerReferences.${field}`, "", "must not be empty");
    }
  }
}

function* specCauses(spec: PodSpec): Generator<Cause> {
  if (spec.containers.length === 0) yield required("spec.containers");
  const names = new Set<string>();
  for (const list of ["containers", "initContainers"] as const) {
    for (const [index, { name, image, volumeMounts }] of (spec[list] ?? []).entries()) {
      const path = `spec.${list}[${index}]`;
      if (name.length > MAX_LABEL || !DNS_LABEL.test(name)) {
        yield invalidValue(`${path}.name`, name, "must be a lowercase RFC 1123 label");
      }
      if (names.has(name)) {
        yield { reason: "FieldValueDuplicate", message: `Duplicate value: "${name}"`, field: `${path}.name` };
      }
      names.add(name);
      if (!image) yield required(`${path}.image`);
      for (const [at, mount] of (volumeMounts ?? []).entries()) {
        if (spec.volumes?.some((volume) => volume.name === mount.name)) continue;
        const field = `${path}.volumeMounts[${at}].name`;
        yield { reason: "FieldValueNotFound", message: `Not found: "${mount.name}"`, field };
      }
    }
  }
}

function secretCauses({ data }: Secret): Cause[] {
  const bytes = Object.values(data).reduce((sum, value) => sum + Buffer.byteLength(value, "base64"), 0);
  return bytes > MAX_SECRET_BYTES ? [tooLong("data", MAX_SECRET_BYTES)] : [];
}
