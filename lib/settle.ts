/** Like `Promise.all`, but nothing is still running when a failure is passed on. Lambda would freeze it. */
export async function settleAll(work: readonly unknown[]): Promise<void> {
  const failure = (await Promise.allSettled(work)).find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}
