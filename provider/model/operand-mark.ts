import type { KubeObject } from "../k8s/objects.js";
import { Annotation, annotationOf } from "./marks.js";

/** Whether an Operand of some stack stands for the object. */
export function isOperand(object: KubeObject): boolean {
  return annotationOf(object, Annotation.operandStack) !== undefined;
}
