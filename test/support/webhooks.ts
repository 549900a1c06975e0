import { createHmac } from "node:crypto";

export function jobEvent(action, job = {}, repository = {}) {
  return {
    action,
    workflow_job: {
      id: 1,
      run_id: 1,
      run_attempt: 1,
      name: "build",
      labels: ["linux"],
      status: action,
      ...job,
    },
    repository: { full_name: "acme/app", private: true, ...repository },
  };
}

export function signed(secret, payload, headers = {}) {
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  return {
    body,
    headers: {
      "content-type": "application/json",
      "x-github-event": "workflow_job",
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
      ...headers,
    },
  };
}
