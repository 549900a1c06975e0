import { ApiClient } from "../../support/control-plane-client.ts";

/** The node controller never notices the renewals of a Lease that it first saw with no `renewTime`. */
export class DatedLeases extends ApiClient {
  override send<T>(method: string, path: string, body?: { spec?: object }): Promise<T> {
    if (method !== "POST" || !path.endsWith("/leases")) return super.send(method, path, body);
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    return super.send(method, path, { ...body, spec: { renewTime, ...body?.spec } });
  }
}
