// Runs in each function's process before the emulator's own code, and makes it more like Lambda's.
import https from "node:https";

// ministack gives every function the same keys, where Lambda gives each those of its role.
const { accessKeyId, secretAccessKey, sessionToken } = JSON.parse(process.env.ROLE_KEYS);
process.env.AWS_ACCESS_KEY_ID = accessKeyId;
process.env.AWS_SECRET_ACCESS_KEY = secretAccessKey;
process.env.AWS_SESSION_TOKEN = sessionToken;

// ministack replaces this with one that speaks plain HTTP to loopback, where the API server wants TLS.
const { request } = https;
Object.defineProperty(https, "request", { get: () => request, set() {} });
