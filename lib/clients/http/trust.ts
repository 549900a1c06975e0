import {
  createSecureContext,
  rootCertificates,
  type SecureContext,
  type SecureContextOptions,
} from "node:tls";
import type { Tls } from "../../runtime/runtime.ts";

/** Adds a private CA to whatever a call would trust without it. */
export class Trust {
  private context: SecureContext | undefined;

  constructor(private readonly caBundle: string | undefined) {}

  /** The public roots and the private CA, parsed once. Undefined, which is Node's default, with no private CA. */
  get secureContext(): SecureContext | undefined {
    if (this.caBundle) this.context ??= createSecureContext({ ca: [...rootCertificates, this.caBundle] });
    return this.context;
  }

  /** A call that brings its own CA, as one to a cluster does, does not trust the public roots. */
  optionsFor(tls: Tls | undefined): SecureContextOptions & { secureContext?: SecureContext } {
    if (!this.caBundle) return { ...tls };
    if (!tls) return { secureContext: this.secureContext };
    return { ...tls, ca: [...(tls.ca ? [tls.ca] : rootCertificates), this.caBundle] };
  }
}
