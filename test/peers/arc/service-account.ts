import { DAY, SECOND } from "../../../lib/core/util/time.ts";
import type { ControlPlane } from "../../integration/support/control-plane.ts";

/** Nothing renews it, so it outlasts any run. */
export async function serviceAccountToken(plane: ControlPlane, namespace: string, name: string) {
  const { status } = await plane.admin.client.send<{ status: { token: string } }>(
    "POST",
    `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`,
    { spec: { expirationSeconds: DAY / SECOND } },
  );
  return status.token;
}
