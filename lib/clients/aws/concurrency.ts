/** How many reconcilers run at once. A new account may allow only 10 invocations in all, and the webhook needs its share. */
export const RECONCILER_CONCURRENCY = 5;
