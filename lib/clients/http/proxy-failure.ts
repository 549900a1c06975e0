export const AUTHENTICATION_REQUIRED = 407;

/** Its message is our own wording, and quotes neither the proxy nor the secret. */
export class ProxyFailure extends Error {
  override readonly name = "ProxyFailure";
  readonly code = "EPROXY";

  constructor(
    message: string,
    /** The proxy's answer, if it gave one. */
    readonly status?: number,
  ) {
    super(message);
  }
}

export function proxyRefusal(status: number): ProxyFailure {
  const advice =
    status === AUTHENTICATION_REQUIRED ? ". Check proxy.username and proxy.password in the App's secret" : "";
  return new ProxyFailure(`the proxy answered ${status}${advice}`, status);
}
