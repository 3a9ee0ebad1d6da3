// Server-sent events, read from a fetch, since EventSource cannot send the token.

/**
 * A comment comes as an event without a name: it is a sign of life.
 * @param {ReadableStream<Uint8Array>} body
 * @returns {AsyncGenerator<{name: string, data: string}>}
 */
export async function* readEvents(body) {
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let [rest, name, data] = ["", "", ""];
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + decoder.decode(chunk.value, { stream: true })).split(/\r?\n/);
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith(":")) yield { name: "", data: "" };
      else if (line.startsWith("event:")) name = line.slice("event:".length).trim();
      else if (line.startsWith("data:")) data += line.slice("data:".length);
      else if (line === "" && data) {
        yield { name, data };
        name = data = "";
      }
    }
  }
}
