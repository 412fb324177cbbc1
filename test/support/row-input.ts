// Gives fromRows input that a test made by hand, and checks its errors.
import { expect } from "vitest";
import { fromRows, RowError } from "#colfeed/index.js";
import { cellsOf, schemaOf } from "./rows.js";

export const text = (value) => Buffer.from(value);
export const hex = (digits) => Buffer.from(digits, "hex");
export const many = (count, cells) => Array.from({ length: count }, () => [...cells]);

export const readerOn = (shared) => async (types, input) => {
  using table = await fromRows({ ...input, schema: schemaOf(types) }, shared);
  return await cellsOf(table);
};

export async function expectFault(call, row, column, problem) {
  const error = await call.then(
    () => "no error",
    (reason) => reason,
  );
  expect(error).toBeInstanceOf(RowError);
  expect(error).toMatchObject({ row, column, message: expect.stringContaining(problem) });
  expect(error.message).toMatch(column ? `row ${row}: column "${column}": ` : `row ${row}: `);
}
