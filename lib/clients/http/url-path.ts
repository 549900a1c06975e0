function segmentsOf(url: string): string[] {
  const path = /^(?:\w+:\/\/[^/?#]*\/?)?([^?#]*)/.exec(url)?.[1] ?? "";
  return path.split(/[/\\]/);
}

/** Escaping a name leaves `.` and `..` as they are, and URL parsers resolve them however they are spelled. */
export function hasDotSegment(url: string): boolean {
  return segmentsOf(url).some((segment) => /^(\.|%2e){1,2}$/i.test(segment));
}

/** Whether a path made of escaped names leads where it seems to. An empty name would leave a whole collection's. */
export function keepsItsPath(url: string): boolean {
  return !hasDotSegment(url) && !segmentsOf(url).includes("");
}
