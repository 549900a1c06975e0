/** What the stack hands to its functions. Both sides import the names from here. */
export type Variable =
  | "ROLLCALL_NAME"
  | "ROLLCALL_DEPLOYMENT_ID"
  | "ROLLCALL_TABLE"
  | "ROLLCALL_QUEUE_URL"
  | "ROLLCALL_WEBHOOK_SECRET_ARN"
  | "ROLLCALL_APP_SECRET_ARN";

/** The resolved configuration, beside a function's bundle. */
export const DEPLOYMENT_FILE = "deployment.json";

/** The App secret's value until someone stores the App in it. */
export const APP_SECRET_PLACEHOLDER = "{}";
