import type { Network } from "../../clients/http/transport.ts";
import { MIB, readTextFile } from "../../config/file.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Backend } from "../backend/backend.ts";

/** The environment's proxy comes first, since the deployment's may be reachable only from its VPC. */
export async function networkFor(backend: Backend, environment: NodeJS.ProcessEnv): Promise<Network> {
  const deployed = await backend.inspect("network");
  const variable = (name: string): string | undefined =>
    environment[name.toLowerCase()] || environment[name] || undefined;
  const proxyIn = (name: string): string | undefined => {
    const value = variable(name);
    const url = value && (value.includes("://") ? value : `http://${value}`);
    // The value may hold a password, so it is not quoted.
    if (url && !/^https?:$/.test(URL.parse(url)?.protocol ?? ""))
      throw new UserError(`${name} must be a URL such as http://proxy.example.com:3128.`);
    return url;
  };
  const [http, https] = [proxyIn("HTTP_PROXY"), proxyIn("HTTPS_PROXY")];
  const noProxy = variable("NO_PROXY")?.split(",") ?? [];
  // A bundle of our own takes the place of all that Node would trust, so Node's extra one is added again.
  const extra = environment.NODE_EXTRA_CA_CERTS;
  const caBundle = deployed.caBundle && `${deployed.caBundle}\n${extra ? readTextFile(extra, MIB) : ""}`;
  if (http || https) return { proxy: { http, https, noProxy }, caBundle };
  return {
    proxy: deployed.proxy && { ...deployed.proxy, noProxy: [...deployed.proxy.noProxy, ...noProxy] },
    caBundle,
    secrets: { read: (name) => backend.backplane.readSecret(name) },
  };
}
