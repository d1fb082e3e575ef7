// A kind's schema lists the fields that are read. It gives the type, drops the other fields, and refuses an object
// from a file that the API server would have refused.
import * as z from 'zod/mini';
import { toDotPath } from 'zod/v4/core';
import { exposedAnnotations } from '../model/annotations.ts';
import { type AnnotationFilter, trimMetadataKeeping } from '../model/kinds/trim.ts';
import type { KubeObject, ObjectMeta } from '../model/object.ts';
import { compiled } from '../model/schemas.ts';

export const optionalText = z.optional(z.string());
export const optionalNumber = z.optional(z.number());
export const optionalLabels = z.optional(z.record(z.string(), z.string()));

export function optionalList<Item extends z.ZodMiniType>(item: Item) {
  return z.optional(z.array(item));
}

export function optionalObject<Fields extends z.core.$ZodLooseShape>(fields: Fields) {
  return z.optional(z.object(fields));
}

export const optionalConditions = optionalList(
  z.object({ type: z.string(), status: z.string(), reason: optionalText, observedGeneration: optionalNumber }),
);

export const loadBalancerStatus = optionalObject({
  loadBalancer: optionalObject({ ingress: optionalList(z.object({ ip: optionalText, hostname: optionalText })) }),
});

export type Shaped<Schema extends z.ZodMiniObject> = KubeObject & z.infer<Schema>;

/** The `trim` of a kind that carries annotations. */
export function trimRoute<Schema extends z.ZodMiniObject>(
  schema: Schema,
  isRead?: AnnotationFilter,
): (object: KubeObject) => Shaped<Schema> {
  return (object) => shaped(schema, object, trimMetadataKeeping(object.metadata, isRead));
}

/**
 * The `trim` of a kind that routes refer to. It keeps no resourceVersion: a Gateway's status changes with each route
 * that attaches, and that must not wake the thousands that are attached already.
 */
export function trimReferent<Schema extends z.ZodMiniObject>(schema: Schema): (object: KubeObject) => Shaped<Schema> {
  return (object) => {
    const { name, namespace } = object.metadata;
    const annotations = exposedAnnotations(object.metadata.annotations);
    return shaped(schema, object, annotations ? { name, namespace, annotations } : { name, namespace });
  };
}

function shaped<Schema extends z.ZodMiniObject>(schema: Schema, object: KubeObject, metadata: ObjectMeta) {
  return { apiVersion: object.apiVersion, kind: object.kind, metadata, ...readFields(schema, object) };
}

const TYPE_WORDS: Readonly<Record<string, string>> = { array: 'list', object: 'mapping', record: 'mapping' };

/** Throws an error that names the first field at fault. */
export function readFields<Schema extends z.ZodMiniType>(schema: Schema, value: unknown): z.infer<Schema> {
  const result = compiled(schema).safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const wanted =
    issue?.code === 'invalid_type' ? `must be a ${TYPE_WORDS[issue.expected] ?? issue.expected}` : 'is not valid';
  throw new Error(`${toDotPath(issue?.path ?? [])} ${wanted}`);
}
