import { OlmError } from "../common/errors.js";
import { textAt } from "../common/json.js";

/** The API server answered, and not with success. */
export class ApiError extends OlmError {
  constructor(
    readonly code: number,
    readonly status: unknown,
    readonly retryAfterSeconds = 0,
  ) {
    const text = typeof status === "string" ? status.trim().slice(0, 500) : textAt(status, "message");
    super(text || `The API server answered ${code}`);
  }
}

/**
 * The API server answered 401, to renewed credentials too. The cluster is there, so this is never a sign that it is gone.
 * It is no `ApiError`, as it says nothing about the object that was asked for.
 */
export class UnauthorizedError extends OlmError {
  constructor() {
    super("The cluster refused the kubeconfig's credentials (401). Log in again, or renew them.");
  }
}

export function hasCode(error: unknown, ...codes: readonly number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** A `catch` handler that turns these status codes into `undefined`. */
export function ignoring(...codes: readonly number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}

/** The authorizer's refusals, RBAC's of a grant, and that of a namespace which an apply waits out. */
const NOT_ABOUT_CONTENT =
  /forbidden: User ".*" cannot \w+ resource|attempting to grant RBAC permissions|must have cluster-admin privileges|because it is being terminated|custom resource definition is terminating/;

/** A 403 that more rights wouldn't lift: admission's, or GKE Autopilot's in the namespaces that it manages. */
export function isDenial(error: unknown): error is ApiError {
  return (
    hasCode(error, 403) &&
    (!NOT_ABOUT_CONTENT.test(error.message) || /GKE ?(Warden|Autopilot) authz/.test(error.message))
  );
}

/** The cluster doesn't serve this kind, or not at this version. */
export class UnservedError extends OlmError {}

/** Server-side apply reports an object that doesn't fit its schema with code 500, but retrying won't help. */
export function isSchemaMismatch(error: unknown): error is ApiError {
  return error instanceof ApiError && error.message.includes("failed to create typed patch object");
}

export function isWebhookDown(error: unknown): error is ApiError {
  return error instanceof ApiError && /failed calling webhook|conversion webhook for .* failed/.test(error.message);
}

export function isImmutableChange(error: unknown): error is ApiError {
  return (
    hasCode(error, 422) &&
    /is immutable|cannot change roleRef|may not change once set|may not be changed in an update|updates to statefulset spec/.test(
      error.message,
    )
  );
}
