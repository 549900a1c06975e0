import { existsSync } from "node:fs";
import { type Browser, launch } from "puppeteer-core";
import { run } from "./tools.ts";

const CHROMIUM = "/usr/bin/chromium";

async function install(): Promise<void> {
  const [command = "", ...prefix] = process.getuid?.() === 0 ? ["apt-get"] : ["sudo", "-n", "apt-get"];
  const aptGet = (...args: string[]) => run(command, [...prefix, "-o", "DPkg::Lock::Timeout=300", ...args]);
  await aptGet("update");
  await aptGet("install", "--yes", "--no-install-recommends", "chromium", "fonts-dejavu-core");
}

/** Debian's Chromium, installed if it is missing. It reaches 127.0.0.1 and nothing else. */
export async function launchChromium(): Promise<Browser> {
  if (!existsSync(CHROMIUM)) await install();
  return launch({
    executablePath: CHROMIUM,
    timeout: 120_000,
    args: [
      // Its sandbox does not start as root, or in most containers.
      "--no-sandbox",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--disable-background-networking",
      "--disable-component-update",
    ],
  });
}
