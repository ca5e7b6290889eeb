import { ApiError } from "../../../provider/kube/errors.js";
import type { ResourceType } from "./resource-types.js";

export function failure(code: number, reason: string, message: string, details: object = {}): ApiError {
  return new ApiError(code, { apiVersion: "v1", kind: "Status", status: "Failure", code, reason, message, details });
}

function qualified(name: string, group: string): string {
  return group === "" ? name : `${name}.${group}`;
}

function about(
  type: ResourceType,
  name: string,
  code: number,
  reason: string,
  text: (object: string) => string,
): ApiError {
  const object = `${qualified(type.plural, type.group)} "${name}"`;
  return failure(code, reason, text(object), { name, group: type.group, kind: type.plural });
}

/** This 404 names no object, which is how a client tells it from `notFound`. */
export function noSuchPath(): ApiError {
  return failure(404, "NotFound", "the server could not find the requested resource");
}

export function notFound(type: ResourceType, name: string): ApiError {
  return about(type, name, 404, "NotFound", (object) => `${object} not found`);
}

export function alreadyExists(type: ResourceType, name: string): ApiError {
  return about(type, name, 409, "AlreadyExists", (object) => `${object} already exists`);
}

export function conflict(type: ResourceType, name: string, why: string): ApiError {
  return about(type, name, 409, "Conflict", (object) => `Operation cannot be fulfilled on ${object}: ${why}`);
}

export function forbidden(type: ResourceType, name: string, why: string): ApiError {
  return about(type, name, 403, "Forbidden", (object) => `${object} is forbidden: ${why}`);
}

export interface Cause {
  readonly field: string;
  readonly message: string;
}

export function invalid({ kind, group }: ResourceType, name: string, causes: readonly Cause[]): ApiError {
  const text = causes.map(({ field, message }) => `${field}: ${message}`).join(", ");
  return failure(422, "Invalid", `${qualified(kind, group)} "${name}" is invalid: ${text}`, {
    name,
    group,
    kind,
    causes,
  });
}
