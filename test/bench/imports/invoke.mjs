// Invokes a handler once, and prints last the files that the invocation loaded.
import { registerHooks } from "node:module";

const [entry, event] = process.argv.slice(2);
const { handler } = await import(entry);
const late = [];
registerHooks({
  load(url, context, next) {
    if (url.startsWith("file:")) late.push(url);
    return next(url, context);
  },
});
await handler(JSON.parse(event), { awsRequestId: "first", getRemainingTimeInMillis: () => 120_000 });
console.log(JSON.stringify(late));
