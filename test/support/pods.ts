/** Pods only carry it, so it need not parse. */
export const CA_BUNDLE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
