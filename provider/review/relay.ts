// The program writes the report, but only the provider sees Pulumi's state: some findings, and what becomes of an operand.
// Pulumi kills the program as soon as a check fails, so the provider sends them over loopback and waits for the answer.
import { randomUUID } from "node:crypto";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Finding } from "../model/findings.js";
import type { OperandDefaults } from "../operand/plan.js";

const LONGEST_WAIT = 10_000;
const LONGEST_PREVIEW = 3_600_000;

/** The findings of one resource, or with no `urn` of the stack. They are free of secrets. */
export interface Said {
  readonly urn?: string;
  readonly findings: readonly Finding[];
  readonly acknowledged?: readonly string[];
  readonly operand?: OperandStep;
}

/** What Pulumi will do with an operand. A replacement is a `create`. */
export interface OperandStep {
  readonly step: "create" | "update" | "same";
  /** Its first ones. Unset while its kind isn't known. */
  readonly defaults?: OperandDefaults;
}

/** Gives the URL to relay to, which nobody can guess. It doesn't keep the process alive. */
export function receiveRelayed(take: (said: Said) => Promise<void>): Promise<string | undefined> {
  const path = `/${randomUUID()}`;
  const server = createServer((message, answer) => {
    const end = (): void => void answer.end();
    if (message.url !== path) return void message.destroy();
    json(message)
      .then((said) => take(said as Said))
      .then(end, end);
  });
  return new Promise((resolve) => {
    server.on("error", () => resolve(undefined)).unref();
    // Nothing tells of an inline program's end, and its process may run many previews.
    setTimeout(() => server.close(), LONGEST_PREVIEW).unref();
    server.listen(0, "127.0.0.1", () => resolve(`http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`));
  });
}

/** It never fails, as Pulumi prints the findings anyway. */
export function relay(url: string, said: Said): Promise<unknown> {
  const options = { method: "POST", agent: false, signal: AbortSignal.timeout(LONGEST_WAIT) };
  return new Promise((done) =>
    request(url, options, (answer) => done(answer.resume()))
      .on("error", done)
      .end(JSON.stringify(said)),
  );
}
