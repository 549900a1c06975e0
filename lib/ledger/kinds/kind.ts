import * as z from "zod/mini";
import { oneLine } from "../../core/util/text.ts";
import type { Millis } from "../../core/util/time.ts";
import { compiled } from "../../runtime/compiled.ts";
import type { Key } from "../../runtime/store.ts";

type AsStored = (path: readonly PropertyKey[]) => readonly PropertyKey[];

/** What one kind of item must be like. Fields that it does not know are kept, since a later release may add some. */
export interface Kind<T> {
  /** What is wrong with a stored value, if anything. `id` is what follows the first `#` of its sort key. */
  flawOf(value: unknown, id: string, asStored?: AsStored): string | undefined;
  /** What to go on from in place of a malformed value. Default: nothing. */
  salvage?(value: Record<string, unknown>, now: number, id: string): T;
}

/** Compiling costs as much as this many checks, which a cold start should not wait for. */
const WORTH_COMPILING = 200;

type Schema<T, S extends z.ZodMiniType> = [T] extends [z.output<S>]
  ? S
  : "The schema refuses values of the type";

/**
 * Ties a schema to a type: neither may take a value that the other refuses. The schema is built on first use, so
 * that a cold start pays only for the kinds that it reads. `idOf` gives the id that a value's key must have.
 */
export function kind<T>() {
  return <S extends z.ZodMiniType<T>>(
    build: () => S & Schema<T, S>,
    idOf?: (value: T) => string | number,
  ): Kind<T> => {
    let schema: z.ZodMiniType<T> | undefined;
    let checks = 0;
    return {
      flawOf(value, id, asStored = (path) => path) {
        schema ??= build();
        if (++checks === WORTH_COMPILING) schema = compiled(schema);
        if (!z.validate(schema, value)) return describe(schema, value, asStored);
        const own = idOf?.(value as T) ?? id;
        return String(own) === id
          ? undefined
          : `its key disagrees with its content, which is of ${oneLine(String(own))}`;
      },
    };
  };
}

/** A sound value: `fresh`, with each field of a malformed one that passes the check by itself. */
export function withSoundFields<T extends object>(
  kind: Kind<T>,
  fresh: T,
  { rev: _, ...stored }: Record<string, unknown>,
  id = "",
): T {
  const sound = Object.entries(stored).filter(
    ([field, value]) => !kind.flawOf({ ...fresh, [field]: value }, id),
  );
  return { ...fresh, ...Object.fromEntries(sound) };
}

function describe(schema: z.ZodMiniType, value: unknown, asStored: AsStored): string {
  const path = schema.safeParse(value).error?.issues[0]?.path ?? [];
  const found = path.reduce((part, key) => (part as Record<PropertyKey, unknown> | undefined)?.[key], value);
  return `${oneLine(asStored(path).join("."))} is ${found === undefined ? "missing" : "not valid"}`;
}

export const text = z.string();
export const number = z.number();
/** Any that a `Date` can hold, with room to add to it. */
export const time = z.number().check(z.gte(-8e15), z.lte(8e15));
export const maybeText = z.optional(text);
export const maybeNumber = z.optional(number);
export const maybeTime = z.optional(time);
export const flag = z.optional(z.boolean());

/** A word that is only compared or looked up. One that a later release has added does no harm. */
export function word<Word extends string>(): z.ZodMiniType<Word, Word> {
  return text as z.ZodMiniType as z.ZodMiniType<Word, Word>;
}

export function maybe<Shape extends z.core.$ZodShape>(
  shape: Shape,
): z.ZodMiniOptional<z.ZodMiniObject<Shape>> {
  return z.optional(z.object(shape));
}

export function listOf<Shape extends z.core.$ZodShape>(shape: Shape): z.ZodMiniArray<z.ZodMiniObject<Shape>> {
  return z.array(z.object(shape));
}

/** Where one kind of value is kept, and until when. */
export interface ItemKey<T> extends Key {
  kind: Kind<T>;
  expiresAt?(value: T): Millis;
}
