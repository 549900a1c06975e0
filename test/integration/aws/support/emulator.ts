import { join } from "node:path";
import { freePort, startDaemon } from "../../support/tools.ts";
import { awsPrograms, lambdaPrograms, sealedEnvironment } from "./programs.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export interface Emulator {
  endpoint: string;
  stop(): Promise<void>;
}

/** The emulator at `given`, or else a new ministack that runs functions on Node 24. */
export async function findEmulator(home: string, given = process.env.AWS_ENDPOINT_URL): Promise<Emulator> {
  const url = URL.parse(given ?? "");
  if (!url || !LOOPBACK.test(url.hostname)) return startMinistack(home);
  await fetch(`${url.origin}/_localstack/health`, { redirect: "manual" }).catch(() => {
    throw new Error(`Nothing answers at AWS_ENDPOINT_URL, ${url.origin}. Start the emulator, or unset it.`);
  });
  return { endpoint: url.origin, stop: async () => {} };
}

async function startMinistack(home: string): Promise<Emulator> {
  const [python, node] = await Promise.all([awsPrograms(), lambdaPrograms()]);
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const daemon = startDaemon(join(python, "ministack"), [], {
    cwd: home,
    env: {
      ...sealedEnvironment({ home, endpoint, path: [node] }),
      GATEWAY_PORT: String(port),
      MINISTACK_HOST: "127.0.0.1",
      // It runs any code that it is sent, and by default listens on every interface, on up to three ports.
      BIND_HOST: "127.0.0.1",
      IOT_MTLS_ENABLED: "0",
      SFTP_ENABLED: "0",
    },
  });
  await daemon.until("ministack", async () => (await fetch(`${endpoint}/_ministack/health`)).ok);
  return { endpoint, stop: daemon.stop };
}
