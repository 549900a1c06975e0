import { BlockList, isIP } from "node:net";

type Rule = (host: string, port: string) => boolean;

const DEFAULT_PORTS: Record<string, string> = { "http:": "80", "https:": "443" };
const ADDRESS_BITS = { ipv4: 32, ipv6: 128 };

/** Whether a URL is to be reached directly. Names are compared as written, and never resolved. */
export function bypassing(noProxy: readonly string[]): (url: URL) => boolean {
  const rules = noProxy.flatMap((entry) => entry.toLowerCase().split(/[\s,]+/)).map(ruleFor);
  return ({ hostname, port, protocol }) => {
    const host = bare(hostname);
    return rules.some((matches) => matches(host, port || (DEFAULT_PORTS[protocol] ?? "")));
  };
}

function ruleFor(entry: string): Rule {
  const [, name = entry, onlyPort] = /^([^:]+|\[.+\]):(\d+)$/.exec(entry) ?? [];
  const matches = name === "*" ? () => true : (rangeFor(bare(name)) ?? domainFor(bare(name)));
  return (host, port) => (onlyPort === undefined || onlyPort === port) && matches(host);
}

function rangeFor(text: string): ((host: string) => boolean) | undefined {
  const [, address = "", prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  if (!isIP(address)) return undefined;
  const family = familyOf(address);
  const bits = Number(prefix ?? ADDRESS_BITS[family]);
  if (bits > ADDRESS_BITS[family]) return undefined;
  const range = new BlockList();
  range.addSubnet(address, bits, family);
  return (host) => isIP(host) > 0 && range.check(host, familyOf(host));
}

function domainFor(text: string): (host: string) => boolean {
  const domain = text.replace(/^\*?\./, "");
  return (host) => !isIP(host) && (host === domain || host.endsWith(`.${domain}`));
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

/** Without an IPv6 address's brackets or a name's last dot. */
function bare(host: string): string {
  return host.replace(/^\[|[\].]$/g, "");
}
