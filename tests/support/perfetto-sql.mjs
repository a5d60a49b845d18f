// Usage: node perfetto-sql.mjs FOLDER TRACE QUERY
// Prints the result as CSV. FOLDER holds Perfetto's trace_processor.wasm and engine_bundle.js.
import fs from 'node:fs';
import vm from 'node:vm';

const [folder, trace, query] = process.argv.slice(2);
const wasm = fs.readFileSync(`${folder}/trace_processor.wasm`);

// The bundle expects to be a web worker, and to download its WebAssembly.
Object.assign(globalThis, {
  self: globalThis,
  WorkerGlobalScope: class {},
  importScripts() {},
  location: { href: 'file:///engine.js' },
  XMLHttpRequest: class {
    open() {}
    send() { this.response = wasm; }
  },
});
console.warn = () => {};
vm.runInThisContext(fs.readFileSync(`${folder}/engine_bundle.js`, 'utf8'));
await new Promise((resolve) => setTimeout(resolve, 0));

let received = [];
const port = { postMessage: (bytes) => received.push(Buffer.from(bytes)) };
self.onmessage({ data: port });

function varint(number) {
  const bytes = [];
  for (; number > 127; number >>>= 7) bytes.push((number & 127) | 128);
  return [...bytes, number];
}

function nested(field, bytes) {
  return Buffer.concat([Buffer.from([...varint((field << 3) | 2), ...varint(bytes.length)]), bytes]);
}

function readVarint(cursor) {
  for (let value = 0n, shift = 0n; ; shift += 7n) {
    const byte = cursor.bytes[cursor.at++];
    value |= BigInt(byte & 127) << shift;
    if (byte < 128) return value;
  }
}

function fields(bytes, wanted) {
  const found = [], cursor = { bytes, at: 0 };
  while (cursor.at < bytes.length) {
    const key = Number(readVarint(cursor)), type = key & 7;
    const size = type === 2 ? Number(readVarint(cursor)) : type === 1 ? 8 : 4;
    const value = type === 0 ? readVarint(cursor) : bytes.subarray(cursor.at, (cursor.at += size));
    if (key >> 3 === wanted) found.push(value);
  }
  return found;
}

function check(message, errorField) {
  const [error] = fields(message, errorField);
  if (error?.length) throw new Error(error.toString());
  return message;
}

let sequence = 0;
function call(method, argument, resultField, errorField) {
  const request = Buffer.concat([Buffer.from([8, ...varint(sequence++), 16, method]), argument]);
  received = [];
  port.onmessage({ data: new Uint8Array(nested(1, request)) });
  return fields(Buffer.concat(received), 1)
    .flatMap((reply) => fields(check(reply, 5), resultField))
    .map((result) => check(result, errorField));
}

const APPEND = 1, FINALIZE = 2, QUERY = 3;
const INTEGER = 2, REAL = 3, TEXT = 4;
call(APPEND, nested(101, fs.readFileSync(trace)), 201, 2);
call(FINALIZE, Buffer.alloc(0), 212, 1);
const results = call(QUERY, nested(103, nested(1, Buffer.from(query))), 203, 2);

const columns = fields(results[0], 1).map(String), lines = [columns.join(',')];
for (const batch of results.flatMap((result) => fields(result, 3))) {
  const joined = (field) => Buffer.concat(fields(batch, field));
  const integers = { bytes: joined(2), at: 0 }, reals = joined(3), texts = joined(5).toString().split('\0');
  let real = 0, text = 0, row = [];
  for (const type of joined(1)) {
    if (type === INTEGER) row.push(BigInt.asIntN(64, readVarint(integers)));
    else if (type === REAL) row.push(reals.readDoubleLE(8 * real++));
    else row.push(type === TEXT ? `"${texts[text++].replaceAll('"', '""')}"` : 'NA');
    if (row.length === columns.length) lines.push(row.splice(0).join(','));
  }
}
console.log(lines.join('\n'));
