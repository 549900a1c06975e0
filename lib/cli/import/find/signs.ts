export const CHART_NAME = "gha-runner-scale-set";

/** Also an alias or a variant of it, but not the controller's chart. */
export const CHART = /(^|\/)gha-runner-scale-set(?!-controller)/;

/** Whether a text that is not ours to read installs ARC's runners. */
export function namesChart(text: string): boolean {
  return /gha-runner-scale-set(?!-controller)|githubConfigUrl/.test(text);
}

/** Whether something that cannot be read could have to do with ARC at all. */
export function mentionsRunners(value: unknown): boolean {
  return /runner|githubConfig|actions\.github\.com|\b(arc|gha)\b/i.test(JSON.stringify(value) ?? "");
}
