// Reads a call's JSON schema for the card and the forms. It may come from anyone, and hold any JSON.

import { Digits } from "../exactjson.js";
import { unambiguous } from "../text.js";

const MAX_LEFT_OUT = 50;

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export const propertiesOf = (schema) => (isObject(schema.properties) ? schema.properties : {});

/** A schema with its reference followed, and its `null` choice taken out. */
export function resolved(given, root) {
  const pointed = (reference) =>
    reference
      .split("/")
      .slice(1)
      .reduce((part, key) => part?.[key], root);
  const follow = (schema) => ({ ...(typeof schema?.$ref === "string" && pointed(schema.$ref)), ...schema });
  let schema = follow(given);
  if (Array.isArray(schema.allOf) && schema.allOf.length === 1) schema = { ...follow(schema.allOf[0]), ...schema };
  const types = Array.isArray(schema.type) ? schema.type.map((type) => ({ type })) : [];
  const choices = [schema.anyOf, schema.oneOf].find(Array.isArray) ?? types;
  const others = choices.filter((choice) => choice?.type !== "null");
  if (others.length === 1) schema = { ...schema, ...follow(others[0]), ...ownWords(schema) };
  return { schema, isNullable: others.length < choices.length || schema.default === null };
}

const ownWords = ({ description }) => description && { description };

const textOr = (given, otherwise) => (typeof given === "string" && given.trim() ? given : otherwise);

/** A field's own title, or else its key in words: `leave_with_neighbour` is "Leave with neighbour". */
export function labelOf(key, schema) {
  if (!/^[a-z][a-zA-Z\d]*([_-][a-zA-Z\d]+)*$/.test(key)) return textOr(schema?.title, key);
  const words = key.replace(/[_-]/g, " ").replace(/(?<=[a-z\d])[A-Z](?=[a-z])/g, (first) => ` ${first.toLowerCase()}`);
  return textOr(schema?.title, words[0].toUpperCase() + words.slice(1));
}

function listedIn(schema) {
  if (Array.isArray(schema.enum)) return schema.enum;
  if ("const" in schema) return [schema.const];
  return schema.type === "boolean" ? [true, false] : null;
}

/** All the values that a resolved schema allows, each as `{json, label, description}`. Null if it does not list them. */
export function choicesOf(schema, root) {
  const branches = !listedIn(schema) && [schema.oneOf, schema.anyOf].find(Array.isArray);
  const parts = branches ? branches.map((each) => resolved(each, root).schema) : [schema];
  const listing = parts.filter((part) => part.type !== "null");
  if (!listing.length || !listing.every(listedIn)) return null;
  const isAllText = listing.flatMap(listedIn).every((value) => typeof value === "string");
  return listing.flatMap((part) => {
    const { title, description } = branches && listedIn(part).length === 1 ? part : {};
    return listedIn(part).map((value) => ({
      json: JSON.stringify(value),
      label: textOr(title, choiceLabel(value, isAllText)),
      description: textOr(description, null),
    }));
  });
}

function choiceLabel(value, isAllText) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value !== "string") return JSON.stringify(value);
  return isAllText && value.trim() ? value : unambiguous(value);
}

const SHAPING = ["type", "enum", "const", "properties", "items", "anyOf", "oneOf", "allOf"];

/** True of `{}`, with or without a title. */
export const takesAnything = (schema) => !SHAPING.some((keyword) => keyword in schema);

/** Where a schema allows several types, an answer's field asks for one that needs no JSON. */
export function typeToAskFor(schema, value) {
  if (typeof schema.type === "string") return schema.type;
  const listed = [schema.anyOf, schema.oneOf].find(Array.isArray)?.map((each) => each?.type) ?? [schema.type].flat();
  if (value instanceof Digits) return "number";
  if (takesAnything(schema) || listed.includes("string")) return "string";
  return listed.find((type) => ["integer", "number"].includes(type));
}

/** The first fields that the schema has and the arguments lack, each as `{path, schema}`. */
export function leftOut(root, given) {
  const found = [];

  function look(described, value, path) {
    const isHolder = value instanceof Map || Array.isArray(value);
    if (!isHolder || !isObject(described) || found.length >= MAX_LEFT_OUT) return;
    const { schema } = resolved(described, root);
    if (Array.isArray(value))
      return value.forEach((member, index) => look(schema.items, member, [...path, `item ${index + 1}`]));
    for (const [key, property] of Object.entries(propertiesOf(schema))) {
      if (value.has(key)) look(property, value.get(key), [...path, key]);
      else found.push({ path: [...path, key].join("."), schema: resolved(property, root).schema });
    }
  }

  look(root, given, []);
  return found.slice(0, MAX_LEFT_OUT);
}
