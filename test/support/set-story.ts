import { isCall, Story } from "./story.ts";

export const CREATE_SET = /^POST .*\/runnerscalesets\?/;
export const CHANGE_SET = /^(PATCH|DELETE) .*\/runnerscalesets\/\d+\?/;
export const OPEN_SESSION = /^POST .*\/sessions\?/;
export const POLL = /^GET .*\/messages\?/;
export const ACKNOWLEDGE = /^DELETE .*\/messages\/\d+/;
export const ACQUIRE = /^POST .*\/acquirejobs/;

export const asSet = (pool = {}) => ({ source: "scale-set", ...pool });

/** A story whose pool `linux` is a scale set. */
export class SetStory extends Story {
  constructor(pool = {}, quirks = {}, options = {}) {
    super({ linux: asSet(pool) }, { quirks, ...options });
  }

  get sets() {
    return this.github.scaleSets.list();
  }

  /** The set's item in the ledger. */
  get record() {
    return [...this.rows().scaleSets.values()][0];
  }

  /** Waits until a set is being polled. */
  async opened() {
    await this.until(() => this.sets.some(({ session }) => session?.capacity > 0));
    return this;
  }

  /** The mishap befalls the listener's next call that matches. The function returned says whether it has. */
  once(matches, mishap) {
    let struck = false;
    this.host.calls.interfere = (call, invocation) => {
      if (struck || invocation.function !== "listener") return undefined;
      struck = matches instanceof RegExp ? isCall(call, matches) : matches(call);
      return struck ? mishap : undefined;
    };
    return () => struck;
  }

  /** Waits until every job has ended and the pods of those that ran are gone. */
  async drained(within = "6m") {
    await this.until(() => this.github.jobs.every(({ status }) => status === "completed"), within);
    await this.runFor("70s");
  }
}
