/** Something the user can put right. The command prints its message with no stack trace . */
export class UserError extends Error {
  override name = "UserError";
  readonly exitCode: number = 1;
}
