import { NodeTransport } from "../../../lib/clients/http/transport.ts";

const TIMEOUT = 30_000;

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Plain JSON calls by path, which share nothing with the client under test but its transport. */
export class ApiClient {
  private readonly transport = new NodeTransport();

  constructor(private readonly access: { server: string; ca: string; token: string }) {}

  get<T>(path: string): Promise<T> {
    return this.send("GET", path);
  }

  /** Undefined on a 404. */
  async find<T>(path: string): Promise<T | undefined> {
    try {
      return await this.get<T>(path);
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    }
  }

  async list<T>(path: string): Promise<T[]> {
    return (await this.get<{ items: T[] }>(path)).items;
  }

  /** A PATCH is a merge patch. Any status from 300 up throws `ApiError`. */
  async send<T>(method: string, path: string, body?: object): Promise<T> {
    const { server, ca, token } = this.access;
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const response = await this.transport.send({
      method,
      url: server + path,
      headers: { authorization: `Bearer ${token}`, "content-type": type },
      body: body && JSON.stringify(body),
      tls: { ca },
      timeout: TIMEOUT,
    });
    if (response.status >= 300) throw new ApiError(response.status, `${method} ${path}: ${response.body}`);
    return response.headers["content-type"]?.includes("json")
      ? JSON.parse(response.body)
      : (response.body as T);
  }

  close(): void {
    this.transport.close();
  }
}
