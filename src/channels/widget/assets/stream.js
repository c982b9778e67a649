// Reads server-sent events. An `EventSource` would put the token in a URL, and not tell why it was refused.

/** The server sends something every 15 seconds. */
const LONGEST_SILENCE = 40_000;

/**
 * Resolves when the server ends the stream.
 * @param {ReadableStream<BufferSource>} body
 * @param {(events: Api.Event[]) => void} take
 * @param {() => void} onSilence A connection can die with no word of it.
 */
export async function readEvents(body, take, onSilence) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const timer = setTimeout(onSilence, LONGEST_SILENCE);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    take(lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length))));
  }
}
