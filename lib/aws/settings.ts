/** What the stack hands to its functions. Both sides import the names from here. */
export type Variable =
  | "ROLLCALL_NAME"
  | "ROLLCALL_DEPLOYMENT_ID"
  | "ROLLCALL_TABLE"
  | "ROLLCALL_QUEUE_URL"
  | "ROLLCALL_WEBHOOK_SECRET_ARN"
  | "ROLLCALL_APP_SECRET_ARN";

/** The resolved pools, beside a function's bundle. */
export const POOLS_FILE = "pools.json";

/** The App secret's value until someone stores the App in it. */
export const APP_SECRET_PLACEHOLDER = "{}";
