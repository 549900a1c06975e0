/** What the stack hands to its functions. Both sides import the names from here. */
export type Variable =
  | "ROLLCALL_NAME"
  | "ROLLCALL_DEPLOYMENT_ID"
  | "ROLLCALL_INSTALLATION"
  | "ROLLCALL_TABLE"
  | "ROLLCALL_QUEUE_URL"
  | "ROLLCALL_WEBHOOK_SECRET_ARN"
  | "ROLLCALL_APP_SECRET_ARN"
  | `ROLLCALL_VALUE_${number}`;

/** The resolved configuration, beside a function's bundle. */
export const DEPLOYMENT_FILE = "deployment.json";

/** In that file, `{ [FROM_VARIABLE]: NAME }` stands for a value that was known only once the stack deployed. */
export const FROM_VARIABLE = "rollcall:variable";

/** The App secret's value until someone stores the App in it. */
export const APP_SECRET_PLACEHOLDER = "{}";

/** Marks the stack output by which the command line finds a deployment. */
export const COORDINATES_DESCRIPTION = "Where the rollcall command finds this deployment";

/** What a stack says of itself in one output. */
export interface Coordinates {
  name: string;
  table: string;
  queueUrl: string;
  auditFunction: string;
  appSecret: string;
  webhookSecret?: string;
  webhookUrl?: string;
  alarmTopic?: string;
  /** The keys under `aws` by which the user gave it a table or a secret. */
  supplied?: string[];
  /** The names of its EventBridge rules, by their ids in the construct. */
  rules?: Record<string, string>;
}

export const SCHEDULE_RULE = "EachMinute";
