const decoded = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code)));

/** Finds the address of the page in what `rollcall setup` prints. */
export const SETUP_URL = /To create the GitHub App, open (\S+)/;

/** The first form of a page, as pressing its first button would send it. */
export function formIn(text, base) {
  const action = /<form[^>]* action="([^"]*)"/.exec(text)?.[1];
  if (action === undefined) throw new Error(`The page at ${base} has no form:\n${text}`);
  const fields = [...text.matchAll(/<input[^>]* name="([^"]*)" value="([^"]*)"/g)];
  const body = new URLSearchParams(fields.map(([, name, value]) => [name, decoded(value)]));
  return { url: new URL(decoded(action), base).href, body };
}

/**
 * Plays the user's browser from the address that `rollcall setup` prints: creates the App on the simulated GitHub,
 * and installs it. `send` is a `fetch` that can reach that GitHub. Gives the manifest that was sent.
 */
export async function playBrowser(url, { install = true, send = fetch } = {}) {
  const load = async (address, init = {}) => {
    const response = await send(address, { ...init, redirect: "manual" });
    const [location, text] = [response.headers.get("location"), await response.text()];
    if (location) return load(new URL(location, address).href);
    if (!response.ok) throw new Error(`${address} answered ${response.status}:\n${text}`);
    return { address, text };
  };
  const submit = ({ address, text }) => {
    const form = formIn(text, address);
    return load(form.url, { method: "POST", body: form.body });
  };
  const proposal = await load(url);
  const offer = await submit(await submit(proposal));
  if (install) await submit(offer);
  return JSON.parse(formIn(proposal.text, url).body.get("manifest"));
}
